"""The data files, made when missing, and their rows in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from . import generators
from .generators import Array, Labels, Sample
from .settings import Settings, log


@dataclass(frozen=True, eq=False)
class Data:
    path: Path
    x: Any  # A CSR matrix of doubles: column j is the file's feature j + 1.
    y: Array

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return int(self.x.shape[1])

    @property
    def narrow(self) -> bool:
        """Whether a dense Hessian, and a dense copy of the rows, are cheap."""
        return self.width <= 2_000

    @cached_property
    def as_read(self) -> Any:
        """The rows as the peers' fastest reader returns them: CSR in float32."""
        return self.x.astype(np.float32)

    @cached_property
    def miniature(self) -> "Data":
        """A few rows and columns in the same layout, scaled to at most 1."""
        x = self.x[:300]
        frequent = np.sort(np.argsort(x.getnnz(axis=0))[-8:])
        x = x[:, frequent]
        x = x.multiply(1 / abs(x).max(axis=0).toarray()).tocsr()
        x.resize(x.shape[0], min(self.width, 8 if self.narrow else 2_001))
        return Data(self.path, x, self.y[:300])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write under, so that an interrupted run leaves no half of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}")
    yield partial
    partial.replace(path)


def is_fresh(derived: Path, source: Path) -> bool:
    return derived.exists() and derived.stat().st_mtime >= source.stat().st_mtime


def ensure_file(path: Path, generate: Callable[[], Sample]) -> Path:
    """Writes a missing LIBSVM file with six significant digits, as the public files have."""
    if path.exists():
        return path
    rows, y = generate()
    log(f"writing {path}")
    x = sp.csr_matrix(rows)
    x.sort_indices()
    with replacing(path) as partial, partial.open("w") as out:
        for label, start, end in zip(y.tolist(), x.indptr[:-1], x.indptr[1:], strict=True):
            indices, values = (x.indices[start:end] + 1).tolist(), x.data[start:end].tolist()
            pairs = [f"{j}:{value:.6g}" for j, value in zip(indices, values, strict=True)]
            out.write(f"{label:.6g} {' '.join(pairs)}\n")
    return path


def read(path: Path) -> Data:
    """Parses the file once, and keeps the arrays beside it."""
    parsed = path.with_suffix(".npz")
    if not is_fresh(parsed, path):
        log(f"parsing {path}")
        x, y = load_svmlight_file(str(path), zero_based=False)
        save_arrays(parsed, x, y)
    return read_arrays(parsed, path)


def save_arrays(saved: Path, x: Any, y: Array) -> None:
    with replacing(saved) as partial:
        np.savez(partial, values=x.data, indices=x.indices.astype(np.int32), starts=x.indptr, y=y)


def read_arrays(saved: Path, path: Path) -> Data:
    with np.load(saved) as arrays:
        x = sp.csr_matrix((arrays["values"], arrays["indices"], arrays["starts"]))
        return Data(path, x, arrays["y"])


def load(settings: Settings, name: str, labels: Labels = "binary", share: float = 1) -> Data:
    return read(provide(settings, name, labels, share))


def provide(settings: Settings, name: str, labels: Labels = "binary", share: float = 1) -> Path:
    """The file of the set `name`, at `share` of the scale that was asked for."""
    stem, make = source(settings, name, labels, share)
    return ensure_file(settings.data / f"{stem}.svm", make)


def generate(settings: Settings, name: str) -> Data:
    """The set `name` without a text file, which takes minutes to write."""
    stem, make = source(settings, name, "binary", 1)
    saved = settings.data / f"{stem}-arrays.npz"
    if not saved.exists():
        rows, y = make()
        x = sp.csr_matrix(rows)
        x.sort_indices()
        save_arrays(saved, x, y)
    return read_arrays(saved, saved)


def source(
    settings: Settings, name: str, labels: Labels, share: float
) -> tuple[str, Callable[[], Sample]]:
    """The stem of a set's files, and how to make its rows."""
    scale = settings.scale * share
    rng = np.random.default_rng(settings.seed)

    def scattered(rows: int, width: int, length: int, classes: int = generators.CLASSES) -> Sample:
        return generators.scattered(rng, labels, int(rows * scale), width, length, classes)

    make = {
        "classes": lambda: scattered(20_000, 5_000, 40, classes=100),
        "long": lambda: scattered(1_000, 30_000, 6_000),
        "short": lambda: scattered(400_000, 100_000, 3),
        "vast": lambda: scattered(2_000, 5_000_000, 1_500),
        "text": lambda: generators.text(rng, scale, labels),
        "clicks": lambda: generators.clicks(rng, scale, labels),
        "dense": lambda: generators.dense(rng, scale, labels),
        "fashion": lambda: generators.fashion(scale, labels),
        "imdb": lambda: generators.imdb(rng, scale, settings.imdb),
    }[name]
    stem = name
    stem += f"-{labels}" if labels != "binary" else ""
    stem += f"-seed{settings.seed}" if settings.seed != 1 else ""
    stem += f"-x{scale:g}" if scale != 1 else ""
    return stem, make
