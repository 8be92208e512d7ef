"""The time and the peak memory of a whole process."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .generators import MissingSourceError
from .settings import Settings
from .talweg import TIMEOUT_SECONDS, TalwegError, environment
from .timing import timed, with_repeat


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    exit_code: int
    output: str
    last_message: str


def run(command: Sequence[str | Path], cap: float) -> Run:
    """Under GNU time, since a child of this process would count its parent's memory too."""
    if not (gnu_time := shutil.which("time")):
        raise MissingSourceError("it needs GNU time")
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        launcher = [gnu_time, "--quiet", "-f", "%M", "-o", peak_kib.name, "timeout", str(cap)]
        start = time.perf_counter()
        done = subprocess.run(
            [*launcher, *command], capture_output=True, text=True, env=environment(), check=False
        )
        seconds = time.perf_counter() - start
        message = done.stderr.strip().rpartition("\n")[2]
        return Run(seconds, int(peak_kib.read()) * 1024, done.returncode, done.stdout, message)


def run_talweg(settings: Settings, *arguments: str | Path) -> Run:
    def once() -> Run:
        done = run([settings.talweg / "talweg", *arguments], TIMEOUT_SECONDS)
        if done.exit_code != 0:
            raise TalwegError(f"exit code {done.exit_code}: {done.last_message}")
        return done

    return with_repeat(once(), once, lambda done: done.seconds)


def train(settings: Settings, file: Path, *flags: str) -> tuple[Run, dict[str, Any]]:
    """The run and the job's status. The model is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        done = run_talweg(settings, "train", file, *flags, "--json", "-o", Path(folder, "model"))
    return done, json.loads(done.output)


def program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise MissingSourceError(f"it needs the program {name}")
    return found


def quickest(command: Sequence[str | Path], runs: int = 2) -> float:
    """The least of several times. No launcher stands between, so it suits short runs too."""

    def once() -> None:
        done = subprocess.run(command, capture_output=True, env=environment(), check=False)
        if done.returncode != 0:
            raise TalwegError(f"{command[0]}: {done.stderr.decode().strip()}")

    return min(timed(once).seconds for _ in range(runs))
