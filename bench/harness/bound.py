"""The error of SGD's averaged iterate, beside the theorem's bound on its expectation."""

from dataclasses import dataclass

import numpy as np

from . import data, talweg
from .generators import Sample, draw_labels
from .problem import Problem
from .settings import Settings

ROWS, WIDTH, RADIUS = 2_000, 20, 5
SEEDS = 10
STEPS = [10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000]


@dataclass(frozen=True)
class Errors:
    title: str
    steps: list[int]
    bounds: list[float]
    errors: list[list[float]]  # For each number of steps, of each seed.


def unit_rows(seed: int) -> Sample:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((ROWS, WIDTH))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return x, draw_labels(rng, "binary", x @ rng.standard_normal(WIDTH), 3.0)


def measure(settings: Settings) -> Errors:
    file = settings.data / f"unit-rows-seed{settings.seed}.svm"
    rows = data.read(data.ensure_file(file, lambda: unit_rows(settings.seed)))
    problem = Problem(rows, "hinge", constraint="l2-ball", size=RADIUS)
    optimum = talweg.train(settings, problem, "--tol", "1e-7").objective

    def sgd(steps: int, seed: int) -> talweg.Training:
        flags = f"--method sgd --batch 1 --output average --steps {steps} --seed {seed}"
        return talweg.train(settings, problem, *flags.split())

    runs = [[sgd(steps, seed) for seed in range(SEEDS)] for steps in STEPS]
    return Errors(
        title=f"SGD, a row a step: hinge loss, ‖w‖ ≤ {RADIUS}, {ROWS:,} rows of length 1",
        steps=STEPS,
        bounds=[seeds[0].summary["bound"] for seeds in runs],
        errors=[[run.objective - optimum for run in seeds] for seeds in runs],
    )
