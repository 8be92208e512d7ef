// The largest weights of one job. To find them, the dashboard fetches the job's whole model.

import { getJson } from "./api.js";
import { byId, element, empty, show, userText } from "./dom.js";
import * as format from "./format.js";

const MOST_WEIGHTS_UNASKED = 1_000_000;
const SHORTEST_PAUSE_MS = 2000;
const PAUSE_PER_FETCH = 20; // So that fetching takes a twentieth of the time at most.

function weightRow({ feature, class: ofClass, weight }, largest) {
  return element("div", { class: weight < 0 ? "weight negative" : "weight" },
    element("span", { class: "feature" },
      userText(feature),
      ofClass !== null && element("span", { class: "class" }, userText(ofClass))),
    element("progress", { value: Math.abs(weight / largest), "aria-hidden": "true" }),
    element("span", { class: "number" }, format.figure(weight, 4)));
}

export class Weights {
  #job = null;
  #report = null;
  #failure = "";
  #fetchedIn = ""; // The job's state at the last fetch.
  #notBefore = 0;
  #fetching = false;
  #closed = false;

  constructor() {
    byId("fetch-weights").onclick = () => this.#fetch();
  }

  close() {
    this.#closed = true;
  }

  update(job) {
    this.#job = job;
    const changed = job.state !== this.#fetchedIn;
    const stale = (job.state === "running" || this.#failure) && performance.now() >= this.#notBefore;
    if (this.#available() && !this.#large() && !this.#fetching && (changed || stale)) this.#fetch();
    this.#draw();
  }

  #available() {
    return ["running", "succeeded"].includes(this.#job.state);
  }

  #large() {
    return (this.#report?.weights ?? this.#job.features) > MOST_WEIGHTS_UNASKED;
  }

  async #fetch() {
    const start = performance.now();
    this.#fetching = true;
    this.#fetchedIn = this.#job.state;
    this.#draw();
    try {
      this.#report = await getJson("weights", this.#job.job);
      this.#failure = "";
    } catch (error) {
      this.#failure = error.message;
    }
    const now = performance.now();
    this.#notBefore = now + Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_FETCH * (now - start));
    this.#fetching = false;
    this.#draw();
  }

  #draw() {
    if (this.#closed) return;
    const report = this.#available() ? this.#report : null;
    byId("fetch-weights").hidden = !(this.#available() && this.#large());
    byId("fetch-weights").disabled = this.#fetching;
    show(byId("weights-about"), report
      ? [`${format.count(report.nonzero)} of ${format.count(report.weights)} are not 0, at step ${format.count(report.steps)}`]
      : []);
    show(byId("weights"), report?.largest.length > 0
      ? report.largest.map((weight) => weightRow(weight, report.largest[0].weight))
      : [empty(report ? "All weights are 0." : this.#whyNone())]);
  }

  #whyNone() {
    if (!this.#available()) return format.hasEnded(this.#job) ? "The job has no model." : "The job has not begun to solve.";
    if (this.#fetching) return "Fetching…";
    return this.#failure || "The model is large, so it is fetched only on request.";
  }
}
