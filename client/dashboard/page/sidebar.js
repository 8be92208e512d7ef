// The lists of jobs and of workers.

import { byId, element, empty, show, userText } from "./dom.js";
import * as format from "./format.js";

const JOBS_ON_A_PAGE = 50;
const LOAD_WINDOW_MS = 5000;

function jobItem(job, selected) {
  const facts = [
    job.submitted !== null && format.moment(job.submitted),
    job.rows > 0 && format.counted(job.rows, "row"),
    job.gap !== null && `gap ${format.figure(job.gap, 2)}`,
  ];
  return element("a",
    { class: "item", href: `#${encodeURIComponent(job.job)}`, "aria-current": selected && "page" },
    userText(format.jobName(job)),
    element("span", { class: format.stateClass(job) }, format.stateText(job)),
    element("small", {}, facts.filter(Boolean).join(" · ")));
}

export class JobList {
  #jobs = [];
  #selected = "";
  #page = 0;

  constructor() {
    const turnTo = (page) => {
      this.#page = page;
      this.#draw();
      byId("jobs").scrollTop = 0;
    };
    byId("filter").oninput = () => turnTo(0);
    byId("newer").onclick = () => turnTo(this.#page - 1);
    byId("older").onclick = () => turnTo(this.#page + 1);
  }

  // Jobs that are under way come first, so that newer ones cannot push them out of sight.
  update(jobs, selected) {
    this.#jobs = [...jobs].reverse().sort((a, b) => format.hasEnded(a) - format.hasEnded(b));
    this.#selected = selected;
    this.#draw();
  }

  #draw() {
    const wanted = byId("filter").value.trim().toLowerCase();
    const matches = this.#jobs.filter((job) =>
      [job.name, job.job, job.state, format.stateText(job)].some((text) => text.toLowerCase().includes(wanted)));
    const lastPage = Math.max(0, Math.ceil(matches.length / JOBS_ON_A_PAGE) - 1);
    this.#page = Math.min(this.#page, lastPage);
    const first = this.#page * JOBS_ON_A_PAGE;
    const listed = matches.slice(first, first + JOBS_ON_A_PAGE);

    show(byId("jobs"), listed.length > 0
      ? listed.map((job) => jobItem(job, job.job === this.#selected))
      : [empty(this.#jobs.length > 0 ? "No job matches." : "None.")]);
    byId("pages").hidden = lastPage === 0;
    byId("newer").disabled = this.#page === 0;
    byId("older").disabled = this.#page === lastPage;
    show(byId("page"), [`${first + 1}–${first + listed.length} of ${format.count(matches.length)}`]);
  }
}

function workerItem(worker, load) {
  const facts = [format.counted(worker.threads, "thread"), format.counted(worker.shards, "shard")];
  if (worker.memory > 0) facts.push(format.size(worker.memory));
  if (worker.slow) facts.push("slow");
  return element("div", { class: worker.slow ? "item slow" : "item" },
    userText(worker.name),
    element("span", { class: "load" },
      element("progress", { value: load ?? 0, "aria-label": "Time on tasks" }),
      element("span", {}, load === null ? "–" : `${Math.round(100 * load)}%`)),
    element("small", { title: `${worker.address}, talweg ${worker.version}` }, facts.join(" · ")));
}

export class WorkerList {
  #samples = []; // Of each worker's busy_seconds, oldest first.

  update(workers) {
    const now = performance.now();
    while (this.#samples.length > 1 && now - this.#samples[0].time > LOAD_WINDOW_MS) {
      this.#samples.shift();
    }
    const byName = [...workers].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    show(byId("workers"), workers.length > 0
      ? byName.map((worker) => workerItem(worker, this.#load(worker, now)))
      : [empty("None. Jobs wait until a talweg-worker joins.")]);
    this.#samples.push({ time: now, busy: new Map(workers.map((w) => [w.worker, w.busy_seconds])) });
  }

  // The share of the last seconds that the worker spent on tasks. Null when first seen.
  #load(worker, now) {
    // A restarted server numbers its workers and counts their seconds anew.
    const since = this.#samples.find(({ busy }) => busy.get(worker.worker) <= worker.busy_seconds);
    if (!since) return null;
    const seconds = worker.busy_seconds - since.busy.get(worker.worker);
    return Math.min(1, (1000 * seconds) / Math.max(1, now - since.time));
  }
}
