"""Synchronous steps a second, between a real server and one worker process on loopback."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from . import generators, talweg
from .cluster import new_cluster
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
        with new_cluster(settings.talweg, settings.cache, tls=channel == "tls") as cluster:
            cluster.add_workers(1)
            for batch in BATCHES:
                flags = [*method, "--batch", str(batch), *cluster.dial("client")]
                runs = [talweg.train(settings, problem, *flags) for problem in problems]
                narrow, wide = (run.summary["steps"] / run.solve_seconds for run in runs)
                rates.append(Rate(channel, batch, round_trips[channel], narrow, wide))
    return rates
