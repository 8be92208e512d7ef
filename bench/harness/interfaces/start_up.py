"""Whole processes on a tiny file, against LIBLINEAR's. Python takes far longer to start."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from .. import data, generators
from ..processes import program, quickest
from ..settings import Settings
from .match import Match
from .scoring import trained

ROWS, WIDTH, LENGTH = 200, 50, 10
RUNS = 10


def measure(settings: Settings, command: str) -> Match:
    rng = np.random.default_rng(settings.seed)
    generate = partial(generators.scattered, rng, "binary", ROWS, WIDTH, LENGTH)
    file = data.ensure_file(settings.data / f"tiny-seed{settings.seed}.svm", generate)
    name = f"{command}/tiny"
    if command != "train":
        with trained(settings, file) as model:
            peers = {"liblinear-predict": model.liblinear_seconds(command, RUNS)}
            return Match(name, model.talweg_seconds(command, RUNS), peers)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model")
        ours = [str(settings.talweg / "talweg"), "train", "--no-intercept"]
        seconds = quickest([*ours, file, "-o", output], RUNS)
        theirs = quickest([program("liblinear-train"), "-s", "0", "-q", file, output], RUNS)
    return Match(name, seconds, {"liblinear-train": theirs})
