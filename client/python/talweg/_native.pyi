"""The C++ module. Statuses are JSON, as the command line prints them. 0 threads is all cores."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

VERSION: str

def job_flags() -> list[tuple[str, bool]]:
    """Each flag of `talweg train` that describes a job, and whether it takes a value."""

class Data:
    """Files. Those made of arrays can be read only while this object lives."""

    @staticmethod
    def open(paths: Sequence[bytes], /) -> Data: ...

class ArraysBuilder:
    """Borrows arrays of float32, float64, int32 or int64, with any strides."""

    def __init__(self, rows: int, /) -> None: ...
    def add_numbers(self, name: str, numbers: NDArray[Any], /) -> None: ...
    def add_words(
        self,
        name: str,
        codes: NDArray[np.int32],
        starts: NDArray[np.int64],
        words: NDArray[np.uint8],
        categorical: bool,
        /,
    ) -> None: ...
    def set_dense(self, values: NDArray[Any], zero_based: bool, /) -> None: ...
    def set_sparse(
        self,
        starts: NDArray[Any],
        indices: NDArray[Any],
        values: NDArray[Any],
        width: int,
        zero_based: bool,
        /,
    ) -> None: ...
    def build(self, name: str, /) -> Data: ...

class Output(enum.Enum):
    SCORES = 0
    MEANS = 1
    CLASSES = 2

class Model:
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Model: ...
    def save(self, path: bytes, /) -> None: ...
    def to_bytes(self) -> bytes: ...
    def to_data(self) -> Data: ...
    def score(
        self, data: Data, output: Output, threads: int, /
    ) -> tuple[NDArray[np.float64], list[str]]:
        """The results of one row after another, and notices."""

    @property
    def keys(self) -> NDArray[np.uint64]: ...
    @property
    def weights(self) -> NDArray[np.float64]: ...
    @property
    def intercept(self) -> NDArray[np.float64]: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def columns(self) -> list[tuple[str, str]]: ...
    @property
    def offset_column(self) -> str: ...
    @property
    def loss(self) -> str: ...
    @property
    def l2(self) -> float: ...
    @property
    def l1(self) -> float: ...
    @property
    def status(self) -> str: ...

class Role(enum.Enum):
    TRAINING = 0
    VALIDATION = 1
    INITIAL_MODEL = 2

class Iterate(enum.Enum):
    RESULT = 0
    AVERAGE = 1
    LAST = 2

class Cluster:
    @staticmethod
    def embed(threads: int, /) -> Cluster: ...
    @staticmethod
    def connect(address: str, credentials: str, insecure: bool, /) -> Cluster: ...
    def submit(
        self,
        flags: Sequence[tuple[str, str]],
        bounds: Sequence[tuple[str, float | None, float | None]],
        inputs: Sequence[tuple[Data, Role]],
        worker_paths: Sequence[str],
        /,
    ) -> str: ...
    def wait(self, job: str, seconds: float, /) -> str: ...
    def status(self, job: str, /) -> str: ...
    def blames_input(self, job: str, /) -> bool: ...
    def cancel(self, job: str, /) -> str: ...
    def delete(self, job: str, /) -> None: ...
    def model(self, job: str, iterate: Iterate, /) -> Model: ...
    def jobs(self) -> str: ...
    def workers(self) -> str: ...
