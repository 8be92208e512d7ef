// Numbers and jobs as people read them.

export const hasEnded = (job) => ["succeeded", "failed", "cancelled"].includes(job.state);
export const stoppedShort = (job) => ["time_limit", "stalled", "no_minimum"].includes(job.stop_reason);
export const jobName = (job) => job.name || job.job;
export const stateClass = (job) => `state ${stoppedShort(job) ? "short" : job.state}`;

export function stateText(job) {
  if (stoppedShort(job)) return job.stop_reason.replace("_", " ");
  if (hasEnded(job) || job.state === "queued") return job.state;
  return `${job.state} ${Math.floor(100 * job.progress)}%`;
}

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function figure(value, digits = 6) {
  if (value === null) return "–";
  const rounded = Number(value.toPrecision(digits));
  const plain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);
  return (plain ? String(rounded) : rounded.toExponential()).replace(/^-/, "−");
}

export function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  for (; bytes >= 999.5 && units.length > 1; bytes /= 1000) units.shift();
  return `${figure(bytes, 3)} ${units[0]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${figure(1000 * seconds, 3)} ms`;
  if (seconds < 60) return `${figure(seconds, 3)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function moment(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
}

// Only letters, digits, - and _ survive, so a name cannot choose the folder or the extension.
export function modelFileName(job) {
  const words = job.name.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [job.job];
  return `${[...words.join("-")].slice(0, 50).join("")}.model`;
}
