// The chart of a job's objective, gap and bound.

import { byId } from "./dom.js";
import * as format from "./format.js";

const CURVES = ["objective", "gap", "bound"];
const MOST_LABELS = 8;

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Whole decades, and 2 and 5 between them where there are few.
function logTicks({ min, max }) {
  const [low, high] = [Math.round(Math.log10(min)), Math.round(Math.log10(max))];
  const stride = Math.ceil((high - low) / MOST_LABELS) || 1;
  const ticks = [];
  for (let power = high; power >= low; power -= stride) {
    for (const digit of high - low <= 2 && power < high ? [5, 2, 1] : [1]) {
      ticks.unshift({ value: Number(`${digit}e${power}`) });
    }
  }
  return ticks;
}

// The powers of ten at the ends of the axis. An early bound can be huge, and may leave by the top.
function decades(datasets) {
  const [objectives, gaps, bounds] = datasets.map((curve) => curve.data.map(({ y }) => y));
  const low = Math.floor(Math.log10(Math.min(...objectives, ...gaps, ...bounds)));
  const high = Math.ceil(Math.log10(Math.max(...objectives, ...gaps, ...bounds.slice(-1).map((y) => 10 * y))));
  return [low, Math.max(high, low + 1)];
}

function options(axis, datasets) {
  const text = { color: colour("quiet") };
  const grid = { color: colour("line"), borderColor: colour("line") };
  const [low, high] = decades(datasets);
  const place = (x) => (axis === "steps" ? `step ${format.count(x)}` : format.duration(x));
  return {
    animation: false,
    maintainAspectRatio: false,
    locale: "en",
    interaction: { mode: "nearest", axis: "x", intersect: false },
    scales: {
      x: {
        type: "linear",
        bounds: "data",
        min: 0,
        grid: { ...grid, display: false },
        ticks: { ...text, maxTicksLimit: MOST_LABELS, includeBounds: false, precision: axis === "steps" ? 0 : undefined },
        title: { ...text, display: true, text: axis === "steps" ? "steps" : "seconds" },
      },
      y: {
        type: "logarithmic",
        min: Number(`1e${low}`),
        max: Number(`1e${high}`),
        grid,
        afterBuildTicks: (scale) => { scale.ticks = logTicks(scale); },
        ticks: { ...text, callback: (value) => format.figure(value, 1) },
      },
    },
    plugins: {
      legend: {
        align: "end",
        labels: {
          color: colour("text"),
          boxWidth: 20,
          boxHeight: 0,
          filter: (item) => datasets[item.datasetIndex].data.length > 0,
        },
      },
      tooltip: {
        callbacks: {
          title: ([item]) => place(item.parsed.x),
          label: (item) => `${item.dataset.label} ${format.figure(item.parsed.y)}`,
        },
      },
    },
  };
}

export class Curves {
  #chart;
  #points = [];

  constructor() {
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    this.#chart = new Chart(byId("curves"), {
      type: "line",
      data: { datasets: CURVES.map((label) => ({ label, data: [], borderWidth: 2, clip: 4 })) },
    });
    byId("axis").onchange = () => this.update(this.#points);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.update(this.#points);
  }

  update(points) {
    this.#points = points;
    const axis = byId("axis").value;
    const { datasets } = this.#chart.data;
    for (const curve of datasets) {
      // A log scale has no place for 0.
      curve.data = points.filter((p) => p[curve.label] > 0).map((p) => ({ x: p[axis], y: p[curve.label] }));
      curve.borderColor = curve.backgroundColor = colour(curve.label);
      curve.borderDash = curve.label === "bound" ? [6, 4] : [];
      curve.pointRadius = curve.data.length > 40 ? 0 : 2;
    }
    const blank = datasets.every((curve) => curve.data.length === 0);
    byId("plot").hidden = blank;
    byId("no-curves").hidden = !blank;
    if (blank) return;
    this.#chart.options = options(axis, datasets);
    this.#chart.update();
  }
}
