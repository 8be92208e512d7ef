"""The cost of loading a set, and of one pass of SGD over it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.linear_model import SGDClassifier

from . import processes, talweg
from .peers.peer import PRECISIONS, Matrix
from .problem import Problem
from .readers import read_seconds
from .settings import Settings
from .store import Store
from .timing import UNTIMED_CAP, in_child

VECTORS_A_THREAD = 3


@dataclass(frozen=True)
class Load:
    name: str
    seconds: float
    liblinear_seconds: float | None  # None without LIBLINEAR's program.
    peak_bytes: int
    budget_bytes: int
    reused: bool


@dataclass(frozen=True)
class Pass:
    name: str
    seconds: float
    objective: float
    peer_seconds: float  # The faster precision, with default settings.
    peer_objective: float
    peer_averaged_objective: float
    reused: bool


def measure_load(settings: Settings, name: str, problem: Problem) -> Load:
    """Both figures come from a whole run with default flags."""
    run, summary = processes.train(settings, problem.data.path, *problem.flags())
    a_feature = 64 + 8 * VECTORS_A_THREAD * settings.threads
    data = problem.data
    budget = 8 * data.x.nnz + 24 * data.rows + a_feature * summary["features"] + 100_000_000
    store = Store(settings, problem)
    reused = settings.reuse_peers and store.get("reader: liblinear") is not None
    liblinear = read_seconds(settings, store, data.path, "liblinear")
    return Load(name, summary["load_seconds"], liblinear, run.peak_bytes, budget, reused)


def classifier_pass(problem: Problem, precision: str, average: bool) -> tuple[float, float]:
    """The seconds and the objective of one pass of SGDClassifier."""

    def fit(x: Any, y: Any) -> Any:
        model = SGDClassifier("log_loss", alpha=problem.l2, fit_intercept=False, average=average)
        return model.set_params(max_iter=1, tol=None, random_state=0).fit(x, y).coef_

    layout, data, small = Matrix(precision), problem.data, problem.data.miniature
    warm_up = partial(fit, layout(small), small.y)
    run = in_child(partial(fit, layout(data), data.y), UNTIMED_CAP, warm_up)
    return run.seconds, problem.objective(run.value)


def measure_pass(settings: Settings, name: str, problem: Problem) -> Pass:
    flags = ("--method", "sgd", "--local-steps", str(settings.local_steps), "--passes", "1")
    runs = [talweg.train(settings, problem, *flags) for _ in range(2)]
    ours = min(runs, key=lambda run: run.solve_seconds)

    store = Store(settings, problem)
    reused = settings.reuse_peers and store.get("SGDClassifier") is not None
    if not reused:
        plain = [classifier_pass(problem, precision, average=False) for precision in PRECISIONS]
        _, averaged = classifier_pass(problem, "float64", average=True)
        store.put("SGDClassifier", [*map(min, zip(*plain, strict=True)), averaged])
    seconds, objective, averaged = store.get("SGDClassifier")
    return Pass(name, ours.solve_seconds, ours.objective, seconds, objective, averaged, reused)
