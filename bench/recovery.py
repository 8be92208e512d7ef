#!/usr/bin/env python3
"""Measures, with real processes on loopback, what surviving faults costs a cluster.

recovery     From a fault until the job's steps advance again. It is seen through `talweg status`,
             whose figures are up to 0.2 s old, so the times are upper bounds.
checkpoints  The share of the solve for which a job stands still to write them.
memory       The server's resident memory over many short jobs.
"""

import argparse
import json
import random
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Process = subprocess.Popen[bytes]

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


def wait_for(what: str, happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not happened():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.02)


class Cluster:
    """A server and two workers of one thread each, with TLS."""

    def __init__(self, programs: Path, folder: Path, cleanup: ExitStack) -> None:
        self.programs, self.folder, self.cleanup = programs, folder, cleanup
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.started_workers = 0
        self.server = self.start_server()
        self.workers = [self.start_worker(), self.start_worker()]
        wait_for("the workers", lambda: len(self.ask("workers") or []) == 2)

    def start(self, program: str, *flags: str | Path) -> Process:
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen([self.programs / program, *flags], stderr=log)
        self.cleanup.callback(end, process)
        return process

    def start_server(self) -> Process:
        return self.start("talweg-server", "--listen", self.address, "--state-dir", self.folder)

    def start_worker(self) -> Process:
        """It has an empty cache, as on a new machine."""
        self.started_workers += 1
        return self.start(
            "talweg-worker",
            *("--server", self.address, "--threads", "1"),
            *("--credentials", self.folder / "worker.credentials"),
            *("--state-dir", self.folder / f"worker-{self.started_workers}"),
        )

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        access = ["--server", self.address, "--credentials", f"{self.folder}/client.credentials"]
        words = [self.programs / "talweg", *command, "--json", *access]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    def ask(self, *command: str | Path) -> Any:
        """None if the command fails, as it does while the server is down."""
        result = self.run(*command)
        return json.loads(result.stdout) if result.returncode == 0 else None

    def must(self, *command: str | Path) -> Any:
        result = self.run(*command)
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        return json.loads(result.stdout)

    def await_steps(self, job: str, past: int) -> None:
        wait_for("more steps", lambda: (self.ask("status", job) or {"steps": 0})["steps"] > past)

    def resident_megabytes(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def end(process: Process) -> None:
    process.kill()
    process.wait()


@contextmanager
def new_cluster(programs: Path, parent: Path) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(dir=parent) as folder, ExitStack() as cleanup:
        yield Cluster(programs, Path(folder), cleanup)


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
    cluster.await_steps(job, past=steps + 1)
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
    cluster.await_steps(job, past=before["steps"])
    return stepping, time.monotonic() - start


def measure_recovery(cluster: Cluster, data: Path, repeats: int) -> None:
    job = cluster.must("submit", data, *ENDLESS)["job"]
    pauses = random.Random(1)

    def both_work() -> bool:
        shards = [worker["shards"] for worker in cluster.must("workers")]
        return len(shards) == 2 and min(shards) > 0

    def settle() -> None:
        wait_for("both workers to hold shards", both_work)
        cluster.await_steps(job, past=cluster.must("status", job)["steps"])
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
