"""Vowpal Wabbit's L-BFGS, its only solver that converges on a stated objective.

It holds no rows in memory, so it reads its binary cache file, whose making is not timed.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from vowpalwabbit import Workspace

from ..data import Data, is_fresh, replacing
from ..generators import Array
from ..problem import Problem
from .peer import Peer

# Numbers hash to themselves, so with enough bits each feature keeps its own weight.
COMMON = ["--quiet", "--noconstant", "--holdout_off", "--loss_function", "logistic"]


def bits(data: Data) -> list[str]:
    return ["--bit_precision", str(data.width.bit_length())]


def cache_file(data: Data) -> Path:
    cache = data.path.with_suffix(".vw")
    if not is_fresh(cache, data.path):
        with replacing(cache) as partial, data.path.open("rb") as rows:
            text = partial.with_suffix(".txt")
            with text.open("wb") as out:
                out.writelines(row.replace(b" ", b" | ", 1) for row in rows)
            command = [sys.executable, "-m", "vowpalwabbit", *COMMON, "--bit_precision", "24"]
            subprocess.run([*command, "--noop", "-d", text, "--cache_file", partial], check=True)
            text.unlink()
    return cache


def fit(problem: Problem, cache: Path, tolerance: float) -> Any:
    flags = [*COMMON, *bits(problem.data), "--cache_file", str(cache), "--bfgs", "--passes", "5000"]
    flags += ["--l2", repr(1 / problem.cost), "--termination", str(tolerance)]
    return Workspace(arg_list=flags), problem.data.width


def weights(model: Any) -> Array:
    workspace, width = model
    return np.array([workspace.get_weight(feature) for feature in range(1, width + 1)])


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    if problem.loss == "logistic" and problem.l2:
        yield Peer("Vowpal Wabbit", cache_file, fit, 1e-3, weights, warm_up=False)
