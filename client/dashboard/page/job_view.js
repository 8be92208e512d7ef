// Everything about the selected job.

import { call, getJson } from "./api.js";
import { Curves } from "./curves.js";
import { byId, element, show, userText } from "./dom.js";
import * as format from "./format.js";
import { Weights } from "./weights.js";

function title(job) {
  const facts = [job.job];
  if (job.rows > 0) {
    facts.push(format.counted(job.rows, "row"), format.counted(job.features, "feature"),
      format.counted(job.shards, "shard"));
  }
  if (job.resumes > 0) facts.push(`resumed ${format.counted(job.resumes, "time")}`);
  return [
    element("h1", {}, userText(format.jobName(job)),
      element("span", { class: format.stateClass(job) }, format.stateText(job))),
    element("p", { class: "quiet" }, facts.join(" · ")),
  ];
}

function notes(job, failure) {
  const note = (kind, text) => element("p", { class: `note ${kind}` }, text);
  return [
    failure && note("bad", failure),
    job.message && note(job.state === "failed" ? "bad" : "warning", job.message),
  ].filter(Boolean);
}

function figures(job) {
  const tile = (name, value, remark) => element("div", { class: `card ${name.toLowerCase()}` },
    element("dt", {}, name), element("dd", {}, value), element("dd", { class: "quiet" }, remark));
  return [
    tile("Objective", format.figure(job.objective), "loss and penalties"),
    tile("Gap", format.figure(job.gap, 3), job.gap === null ? "no proof yet" : "proven limit of the error"),
    job.bound !== null && tile("Bound", format.figure(job.bound, 3), "on the expected error"),
    tile("Steps", format.count(job.steps), `${format.size(job.bytes)} of traffic`),
    tile("Solving", format.duration(job.solve_seconds), `${format.duration(job.load_seconds)} loading`),
  ].filter(Boolean);
}

function showValidation(validation) {
  byId("validation-card").hidden = !validation;
  if (!validation) return;
  const { path, rows, folds } = validation;
  const columns = Object.keys(path[0]).filter((key) => path.some((candidate) => candidate[key] !== null));
  const cell = (value) => (typeof value === "string" ? value.replace("_", " ") : format.figure(value));
  const row = (candidate) => {
    const best = path.length > 1 && candidate.l2 === validation.l2 && candidate.l1 === validation.l1;
    return element("tr", { class: best && "best" },
      ...columns.map((key) => element("td", {}, cell(candidate[key]))), element("td", {}, best && "best"));
  };
  show(byId("validation-about"), [`${format.counted(rows, "held-out row")}${folds ? ` in ${folds} folds` : ""}`]);
  show(byId("validation"), [
    element("thead", {}, element("tr", {}, ...[...columns, ""].map((key) => element("th", {}, cell(key))))),
    element("tbody", {}, ...path.map(row)),
  ]);
}

// Through a blob, since browsers may record a download's address, and so the token, with the file.
async function download(job) {
  const address = URL.createObjectURL(await (await call("model", job.job)).blob());
  element("a", { href: address, download: format.modelFileName(job) }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

export class JobView {
  #job;
  #curves = new Curves();
  #curvesAreFinal = false;
  #weights;
  #failure = ""; // Of the last button pressed.

  constructor() {
    byId("download").onclick = () => this.#act("download", () => download(this.#job));
    byId("keep").onclick = () => byId("confirm").close();
    byId("cancel").onclick = () => {
      const job = this.#job;
      show(byId("confirm-name"), [format.jobName(job)]);
      byId("confirm-cancel").onclick = () => {
        byId("confirm").close();
        this.#act("cancel", () => call("cancel", job.job, "POST"));
      };
      byId("confirm").showModal();
    };
  }

  // `job` is undefined if there is none to show.
  update(job) {
    if (job?.job !== this.#job?.job) {
      this.#curves.update([]);
      this.#curvesAreFinal = false;
      this.#weights?.close();
      this.#weights = new Weights();
      this.#failure = "";
    }
    this.#job = job;
    byId("job").hidden = !job;
    if (!job) return;
    byId("cancel").hidden = format.hasEnded(job);
    byId("download").hidden = job.state !== "succeeded";
    show(byId("title"), title(job));
    show(byId("notes"), notes(job, this.#failure));
    show(byId("figures"), figures(job));
    byId("several-fits").hidden = !job.validation || (job.validation.kind === "files" && job.validation.path.length === 1);
    byId("notices-card").hidden = job.notices.length === 0;
    show(byId("notices"), job.notices.map((notice) => element("p", {}, notice)));
    showValidation(job.validation);
    this.#weights.update(job);
  }

  async fetchCurves() {
    const job = this.#job;
    if (!job || this.#curvesAreFinal) return;
    const points = await getJson("history", job.job);
    if (job.job !== this.#job?.job) return;
    this.#curves.update(points);
    this.#curvesAreFinal = format.hasEnded(job);
  }

  async #act(button, action) {
    byId(button).disabled = true;
    this.#failure = await action().then(() => "", (error) => `The ${button} failed: ${error.message}`);
    byId(button).disabled = false;
    this.update(this.#job);
  }
}
