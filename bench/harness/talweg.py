"""Runs the talweg programs as a user would."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .problem import Problem
from .settings import Settings, log

TIMEOUT_SECONDS = 300
STOPPED_SHORT = 3  # The exit code of a job that wrote a model but missed its tolerance.


class TalwegError(Exception):
    """A program failed, or ran for too long."""


@dataclass(frozen=True)
class Training:
    command: str
    wall_seconds: float
    summary: dict[str, Any]  # What `train --json` printed.
    objective: float  # Of the saved model, computed here.

    @property
    def converged(self) -> bool:
        return bool(self.summary["stop_reason"] == "tolerance")

    @property
    def solve_seconds(self) -> float:
        return float(self.summary["solve_seconds"])


def environment() -> dict[str, str]:
    """Without TALWEG_SERVER and its like, which would send the jobs to the user's cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TALWEG_")}


def run_json(command: Sequence[str | Path], timeout: float = TIMEOUT_SECONDS) -> Any:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment(), timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired:
        raise TalwegError(f"over {timeout:g} s") from None
    except OSError as error:
        raise TalwegError(str(error)) from error
    if done.returncode not in (0, STOPPED_SHORT):
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise TalwegError(f"exit code {done.returncode}: {last_line}")
    return json.loads(done.stdout)


def train(
    settings: Settings,
    problem: Problem,
    *flags: str,
    timeout: float = TIMEOUT_SECONDS,
) -> Training:
    """Runs `talweg train` on the embedded cluster."""
    program = str(settings.talweg / "talweg")
    command = [program, "train", str(problem.data.path), *problem.flags(), *flags, "--json"]
    shown_command = shlex.join([*command, "-o", "model"])
    log(f"  $ {shown_command}")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        start = time.perf_counter()
        summary = run_json([*command, "-o", model], timeout)
        wall_seconds = time.perf_counter() - start
        shown = run_json([program, "show", model, "--json"])
    weights = np.zeros((len(shown["weights"]), problem.data.width))
    weights[:, np.array(shown["features"], np.int64) - 1] = shown["weights"]
    return Training(shown_command, wall_seconds, summary, problem.objective(weights))
