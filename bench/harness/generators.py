"""The sets' rows and labels.

text, clicks and dense are synthetic. They copy the shapes of rcv1, Criteo and HIGGS: power-law
features, correlated columns and label noise. fashion is Zalando's Fashion-MNIST, from Debian's
dataset-fashion-mnist. imdb is the Large Movie Review Dataset of Maas et al.
"""

import gzip
import lzma
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

Array = NDArray[Any]
Labels = Literal["binary", "real", "count", "classes"]
Sample = tuple[Any, Array]

FASHION = Path("/usr/share/datasets/fashion-mnist")
CLASSES = 10


class MissingSourceError(Exception):
    """A real set cannot be made on this machine."""


def zipf(rng: Generator, size: int, count: int) -> Array:
    """Ranks below `count`, with probability close to 1 / (rank + 2)."""
    return np.asarray(2 * (count / 2 + 1) ** rng.random(size) - 2).astype(np.int64)


def draw_labels(
    rng: Generator, kind: Labels, margin: Array, sharpness: float, shift: float = 0
) -> Array:
    """Noisy labels that follow `margin`, which has a column for each class if `kind` needs it."""
    z = (margin - margin.mean(axis=0)) / margin.std(axis=0)
    if kind == "classes":
        return np.asarray(np.argmax(sharpness * z + rng.gumbel(size=z.shape), axis=1))
    if kind == "real":
        return np.asarray(z + 0.5 * rng.standard_normal(z.size))
    if kind == "count":
        return np.asarray(rng.poisson(np.exp(0.7 * np.clip(z, -4, 4))))
    return np.where(rng.random(z.size) < expit(sharpness * z + shift), 1, -1)


def text(rng: Generator, scale: float, kind: Labels) -> Sample:
    n, d, topics = int(400_000 * scale), 200_000, 60
    lengths = np.clip(rng.lognormal(4.2, 0.6, n), 5, 1500).astype(int)
    row = np.repeat(np.arange(n), lengths)
    topic = rng.integers(topics, size=(n, 2))[row, rng.integers(2, size=row.size)]
    rank = zipf(rng, row.size, d)
    on_topic = rng.random(row.size) < 0.4
    word = np.where(on_topic, (rank * (2 * topic + 3) + 997 * topic + 50) % d, rank)
    counts = sp.csr_matrix((np.ones(row.size), (row, rng.permutation(d)[word])), (n, d))
    x = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    model = rng.standard_normal((d, CLASSES) if kind == "classes" else d)
    return x, draw_labels(rng, kind, x @ model, 6.0)


def clicks(rng: Generator, scale: float, kind: Labels) -> Sample:
    n, d = int(2_000_000 * scale), 1 << 20
    sizes = np.geomspace(3, 2_000_000, 26).astype(int)
    segment = zipf(rng, n, 500)
    columns = np.empty((n, sizes.size), np.int64)
    for field, size in enumerate(sizes):
        value = np.where(rng.random(n) < 0.5, (segment * 7 + field) % size, zipf(rng, n, size))
        columns[:, field] = rng.integers(d, size=size)[value]
    x = indicators(columns, d)
    return x, draw_labels(rng, kind, x @ rng.standard_normal(d), 1.3, -3.0)


def dense(rng: Generator, scale: float, kind: Labels) -> Sample:
    n, d = int(1_500_000 * scale), 28
    x = rng.standard_normal((n, 8)) @ rng.standard_normal((8, d)) / 3
    x += 0.3 * rng.standard_normal((n, d))
    x[:, ::3] = np.exp(0.6 * x[:, ::3])
    margin = x @ rng.standard_normal(d) + x[:, 1] * x[:, 2]
    return x * 10 ** rng.uniform(-1, 2, d), draw_labels(rng, kind, margin, 1.5)


def fashion(scale: float, kind: Labels) -> Sample:
    """The ten kinds of clothes, or tops against the rest."""

    def read(name: str, header: int) -> Array:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, header)

    if not FASHION.is_dir():
        raise MissingSourceError("it needs Debian's dataset-fashion-mnist")
    n = int(60_000 * scale)
    x = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:n] / 255
    y = read("train-labels-idx1-ubyte.gz", 8)[:n]
    return x, y if kind == "classes" else np.where(np.isin(y, (0, 2, 4, 6)), 1, -1)


def imdb(rng: Generator, scale: float, reviews: Path | None) -> Sample:
    """The tf-idf of words and word pairs."""
    if reviews is None:
        raise MissingSourceError("it needs --imdb FILE")
    with lzma.open(reviews, "rt", encoding="utf-8", newline="\n") as file:
        rows = [line.split("\t", 1) for line in file]
    rows = [rows[i] for i in rng.permutation(len(rows))[: int(len(rows) * scale)]]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    x = vectorizer.fit_transform(body for _, body in rows)
    return x, np.array([2 * int(label) - 1 for label, _ in rows])


def even(rng: Generator, width: int, n: int = 100_000, length: int = 20) -> Sample:
    """`n` rows of `length` features each, in which all of `width` features occur equally often."""
    per_field = width // length
    fields = [field * per_field + rng.permutation(n) % per_field for field in range(length)]
    x = indicators(np.column_stack(fields), width)
    return x, draw_labels(rng, "binary", x @ rng.standard_normal(width), 2.0)


def scattered(
    rng: Generator, kind: Labels, rows: int, width: int, length: int, classes: int = CLASSES
) -> Sample:
    """Rows of unit norm, with `length` draws each of features that follow a power law."""
    counts = indicators(zipf(rng, rows * length, width).reshape(rows, length), width)
    x = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    model = rng.standard_normal((width, classes) if kind == "classes" else width)
    return x, draw_labels(rng, kind, x @ model, 3.0)


def indicators(columns: Array, width: int) -> Any:
    """The matrix whose row i counts the features named in columns[i]."""
    n, length = columns.shape
    starts = np.arange(n + 1) * length
    x = sp.csr_matrix((np.ones(columns.size), columns.ravel(), starts), (n, width))
    x.sum_duplicates()
    return x
