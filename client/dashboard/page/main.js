// Polls the cluster and keeps the page up to date. The link's fragment names the selected job.

import { getJson } from "./api.js";
import { byId, show } from "./dom.js";
import * as format from "./format.js";
import { JobView } from "./job_view.js";
import { JobList, WorkerList } from "./sidebar.js";

const POLL_MS = 1000;
const PATIENCE_MS = 5000;

const jobList = new JobList();
const workerList = new WorkerList();
const jobView = new JobView();
let jobs = [];

function showJobs() {
  if (!location.hash && jobs.length > 0) {
    const first = jobs.findLast((job) => !format.hasEnded(job)) ?? jobs.at(-1);
    history.replaceState(null, "", `#${encodeURIComponent(first.job)}`);
  }
  const job = jobs.find(({ job }) => `#${encodeURIComponent(job)}` === location.hash);
  byId("no-jobs").hidden = Boolean(location.hash);
  byId("unknown-job").hidden = Boolean(job) || !location.hash;
  document.title = job ? `${format.jobName(job)} · talweg` : "talweg";
  jobList.update(jobs, job?.job);
  jobView.update(job);
}

function showTotals(workers) {
  const active = jobs.filter((job) => !format.hasEnded(job)).length;
  const threads = workers.reduce((sum, worker) => sum + worker.threads, 0);
  show(byId("totals"), [
    `${format.counted(jobs.length, "job")}, ${format.count(active)} under way · ` +
    `${format.counted(workers.length, "worker")}, ${format.counted(threads, "thread")}`,
  ]);
}

// What was last seen stays on the page through an outage, dimmed.
function showOutage(message) {
  document.body.classList.toggle("stale", Boolean(message));
  byId("outage").hidden = !message;
  show(byId("outage"), [message]);
  byId("connection").className = `state ${message ? "failed" : "succeeded"}`;
  show(byId("connection"), [message ? "retrying" : "live"]);
}

async function refresh() {
  const late = setTimeout(() => showOutage("The server is slow to answer."), PATIENCE_MS);
  try {
    jobs = await getJson("jobs");
    const workers = await getJson("workers");
    workerList.update(workers);
    showTotals(workers);
    showJobs();
    await jobView.fetchCurves();
    showOutage("");
  } catch (error) {
    showOutage(error.message);
  }
  clearTimeout(late);
}

addEventListener("hashchange", () => {
  showJobs();
  jobView.fetchCurves().catch((error) => showOutage(error.message));
});

for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL_MS));
  await new Promise(requestAnimationFrame); // A hidden tab gets no frames, and so asks for nothing.
}
