"""How long the peers' users wait for a LIBSVM file to be read."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from sklearn.datasets import load_svmlight_file

from .settings import Settings, log
from .store import Store
from .timing import UNTIMED_CAP, in_child, timed, with_repeat


def python_reader() -> Any:
    """Snap ML's reader, which is faster than scikit-learn's and serves any Python peer."""
    try:
        from snapml.io import load_svmlight_file as read
    except ImportError:
        read = load_svmlight_file
    return read


def python_seconds(path: Path) -> float:
    read = python_reader()
    return in_child(lambda: read(str(path)), UNTIMED_CAP, collect=lambda _: None).seconds


def liblinear_seconds(path: Path) -> float:
    """By LIBLINEAR's own program, which checks C only once it has read the file."""
    command = ["liblinear-train", "-c", "0", str(path), "/dev/null"]
    run = timed(lambda: subprocess.run(command, capture_output=True, text=True, check=False))
    if "C <= 0" not in run.value.stderr:
        raise RuntimeError(f"liblinear-train could not read {path}: {run.value.stderr}")
    return run.seconds


def read_seconds(settings: Settings, store: Store, path: Path, reader: str) -> float | None:
    """The time of the reader "python" or "liblinear", or None if it is not installed."""
    if reader == "liblinear" and not shutil.which("liblinear-train"):
        return None
    key = f"reader: {reader}"
    if not settings.reuse_peers or store.get(key) is None:
        measure = {"python": python_seconds, "liblinear": liblinear_seconds}[reader]
        store.put(key, with_repeat(measure(path), lambda: measure(path), float))
        log(f"  {key}: {store.get(key):.3g} s")
    return float(store.get(key))
