"""Synchronous steps a second, between a real server and one worker process on loopback."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from . import generators, talweg
from .data import ensure_file, read
from .problem import Problem
from .settings import Settings

BATCHES = (1, 8, 64)
NARROW, WIDE = 1_000, 1_000_000
STEPS = 15_000


@dataclass(frozen=True)
class Rate:
    channel: str  # "tls" or "insecure"
    batch: int
    round_trips: float  # A second, on a bare gRPC stream.
    narrow: float  # Steps a second.
    wide: float


@contextmanager
def running(command: list[str], log_file: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (
        log_file.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=talweg.environment()) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def address_of(server: subprocess.Popen[bytes], log_file: Path) -> str:
    deadline = time.monotonic() + 30
    while not (found := re.search(r"listening on (\S+)\n", log_file.read_text())):
        if server.poll() is not None or time.monotonic() > deadline:
            raise talweg.TalwegError(f"the server did not start: {log_file.read_text()}")
        time.sleep(0.02)
    return found[1]


@contextmanager
def cluster(settings: Settings, channel: str) -> Iterator[list[str]]:
    """Runs a server and a worker, and yields the flags with which a client reaches them."""
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(role: str, *flags: str) -> subprocess.Popen[bytes]:
            command = [str(settings.talweg / f"talweg-{role}"), "--state-dir", str(state), *flags]
            return stack.enter_context(running(command, state / f"{role}.log"))

        insecure = ["--insecure"] if channel == "insecure" else []
        server = start("server", "--listen", "127.0.0.1:0", *insecure)
        dial = ["--server", address_of(server, state / "server.log"), *insecure]
        start("worker", *dial)
        yield dial if insecure else [*dial, "--credentials", str(state / "client.credentials")]


def even_problem(settings: Settings, width: int) -> Problem:
    generate = partial(generators.even, np.random.default_rng(settings.seed), width)
    rows = read(ensure_file(settings.data / f"even-{width}-seed{settings.seed}.svm", generate))
    return Problem(rows, "logistic", l2=1 / rows.rows)


def measure(settings: Settings) -> list[Rate]:
    steps = max(500, int(STEPS * min(settings.scale, 1)))
    # A given step size keeps the trial that would choose one out of the time.
    method = ["--method", "sgd", "--steps", str(steps), "--step-size", "0.01"]
    problems = [even_problem(settings, width) for width in (NARROW, WIDE)]
    round_trips = talweg.run_json([settings.talweg / "round_trips"])
    rates = []
    for channel in ("tls", "insecure"):
        with cluster(settings, channel) as dial:
            for batch in BATCHES:
                flags = [*method, "--batch", str(batch), *dial]
                runs = [talweg.train(settings, problem, *flags) for problem in problems]
                narrow, wide = (run.summary["steps"] / run.solve_seconds for run in runs)
                rates.append(Rate(channel, batch, round_trips[channel], narrow, wide))
    return rates
