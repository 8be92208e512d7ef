#!/usr/bin/env python3
"""Measures, with real processes on loopback, what surviving faults costs a cluster.

recovery     From a fault until the job's steps advance again. It is seen through `talweg status`,
             whose figures are up to 0.2 s old, so the times are upper bounds.
checkpoints  The share of the solve for which a job stands still to write them.
memory       The server's resident memory over many short jobs.
"""

import argparse
import random
import signal
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster, end, new_cluster, wait_for

SHARDS = 8
ENDLESS = ["--method", "sgd", "--steps", "1000000000", "--shards", str(SHARDS)]


@dataclass(frozen=True)
class Shape:
    rows: int
    features: int
    entries: int = 20  # In each row.

    def write(self, path: Path) -> Path:
        """Every feature occurs, given enough rows, and the labels follow a noisy linear rule."""
        generator = random.Random(1)
        band = self.features // self.entries
        with path.open("w") as file:
            for row in range(self.rows):
                picks = [
                    k * band + 1 + (row if row < band else generator.randrange(band))
                    for k in range(self.entries)
                ]
                score = sum(1 if j % 3 else -2 for j in picks) + generator.gauss(0, 3)
                print(int(score > 0), *(f"{j}:1" for j in picks), file=file)
        return path


def await_steps(cluster: Cluster, job: str, past: int) -> None:
    wait_for("more steps", lambda: (cluster.ask("status", job) or {"steps": 0})["steps"] > past)


def lose_worker(cluster: Cluster, job: str, how: signal.Signals) -> float:
    """Both are frozen for a moment first, so that all steps before the fault have been seen."""
    victim, survivor = cluster.workers
    frozen = time.monotonic()
    for worker in cluster.workers:
        worker.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    steps = cluster.must("status", job)["steps"]
    start = frozen if how == signal.SIGSTOP else time.monotonic()
    victim.send_signal(how)
    survivor.send_signal(signal.SIGCONT)
    # The victim may already have answered the next round.
    await_steps(cluster, job, past=steps + 1)
    seconds = time.monotonic() - start
    end(victim)
    cluster.workers = [survivor, cluster.start_worker()]
    return seconds


def restart_server(cluster: Cluster, job: str) -> tuple[float, float]:
    """The times from its start until it steps again, and until it has made up for the loss."""
    before = cluster.must("status", job)
    end(cluster.server)
    start = time.monotonic()
    cluster.server = cluster.start_server()

    def steps_again() -> bool:
        now = cluster.ask("status", job)
        return bool(
            now and now["resumes"] > before["resumes"] and now["steps"] > now["resumed_steps"]
        )

    wait_for("the job to resume", steps_again)
    stepping = time.monotonic() - start
    await_steps(cluster, job, past=before["steps"])
    return stepping, time.monotonic() - start


def measure_recovery(cluster: Cluster, data: Path, repeats: int) -> None:
    job = cluster.must("submit", data, *ENDLESS)["job"]
    pauses = random.Random(1)

    def both_work() -> bool:
        shards = [worker["shards"] for worker in cluster.must("workers")]
        return len(shards) == 2 and min(shards) > 0

    def settle() -> None:
        wait_for("both workers to hold shards", both_work)
        await_steps(cluster, job, past=cluster.must("status", job)["steps"])
        # So that faults do not keep step with checkpoints or keepalive pings.
        time.sleep(pauses.uniform(1, 4))

    times: dict[str, list[float]] = {}
    for _ in range(repeats):
        for name, how in (("`kill -9`", signal.SIGKILL), ("SIGSTOP", signal.SIGSTOP)):
            settle()
            times.setdefault(f"{name} of a worker", []).append(lose_worker(cluster, job, how))
        settle()
        stepping, caught_up = restart_server(cluster, job)
        times.setdefault("The server's start after `kill -9`", []).append(stepping)
        times.setdefault("The same, until the lost steps are made up", []).append(caught_up)

    print(f"| Until steps advance, from | Median of {repeats} | Longest |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {statistics.median(seconds):.2f} s | {max(seconds):.2f} s |")


def measure_checkpoints(cluster: Cluster, files: dict[str, Path], seconds: float) -> None:
    print("| Model | Method | Weights | Solve | Checkpoints | Their share |\n" + "|---" * 6 + "|")
    methods = {
        "sgd": ENDLESS,
        "adam": ["--method", "adam", *ENDLESS[2:]],
        "auto": ["--l2", "1e-9", "--tol", "1e-12"],
    }
    for name, data in files.items():
        for method, flags in methods.items():
            job = cluster.must("submit", data, *flags, "--time-limit", str(seconds))["job"]
            cluster.run("wait", job)
            status = cluster.must("status", job)
            if status["state"] != "succeeded":
                raise SystemExit(status["message"])
            share = status["checkpoint_seconds"] / status["solve_seconds"]
            print(
                f"| {name} | `{method}` | {status['features']:,} | {status['solve_seconds']:.1f} s "
                f"| {status['checkpoints']} | {share:.2%} |"
            )
            cluster.must("delete", job)


def measure_memory(cluster: Cluster, data: Path, jobs: int) -> None:
    """No job is deleted."""
    print("| After jobs | The server's resident memory |\n|---|---|")
    for done in range(1, jobs + 1):
        cluster.must("wait", cluster.must("submit", data, "--seed", str(done))["job"])
        if done == 1 or done % max(jobs // 5, 1) == 0 or done == jobs // 10:
            print(f"| {done:,} | {cluster.resident_megabytes():.1f} MB |")


def main() -> None:
    parts = ["recovery", "checkpoints", "memory"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=parts, help="measure just this")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the script")
    root = Path(__file__).resolve().parents[1]
    parser.add_argument("--programs", type=Path, default=root / "build/bin")
    parser.add_argument(
        "--scratch", type=Path, default=Path("/var/tmp"), help="a folder on the disk to measure"
    )
    arguments = parser.parse_args()
    quick, programs = arguments.quick, arguments.programs.resolve()
    small = Shape(rows=5_000 if quick else 200_000, features=1_000)
    wide = Shape(rows=5_000, features=100_000) if quick else Shape(200_000, 2_000_000)

    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        folder = Path(name)
        for part in [arguments.only] if arguments.only else parts:
            with new_cluster(programs, folder) as cluster:
                cluster.add_workers(2)
                if part == "recovery":
                    print(f"{small.rows:,} rows, {small.features:,} features, {SHARDS} shards\n")
                    measure_recovery(cluster, small.write(folder / "small.svm"), 1 if quick else 5)
                elif part == "checkpoints":
                    shapes = {"Small": small, "Wide": wide}
                    files = {key: shapes[key].write(folder / f"{key}.svm") for key in shapes}
                    measure_checkpoints(cluster, files, 3 if quick else 20)
                else:
                    tiny = Shape(rows=200, features=100).write(folder / "tiny.svm")
                    measure_memory(cluster, tiny, 20 if quick else 1_000)
            print(flush=True)


if __name__ == "__main__":
    main()
