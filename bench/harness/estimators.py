"""The Python package against scikit-learn, on data that is already in memory."""

import subprocess
import sys
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

from . import catalog, data, report
from .ladder import TARGET, Optimum, Runner
from .peers import scikit_learn
from .peers.peer import PRECISIONS, Matrix
from .problem import Problem
from .settings import Settings, log
from .store import Store
from .talweg import TalwegError
from .timing import in_child

# Unless --cap says otherwise, a solver is stopped once it is this far behind talweg.
CAP_LEAD = 2.5
LEAST_CAP_SECONDS = 3
FIT_CAP_SECONDS = 600


@dataclass(frozen=True)
class LargeFit:
    name: str
    shape: str
    seconds: list[float]  # For each of PRECISIONS.
    peer: str | None  # None if all were stopped at the cap, or missed the optimum.
    peer_seconds: float


@dataclass(frozen=True)
class Call:
    name: str
    seconds: float
    peer_seconds: float


def install() -> None:
    """Builds the package from this checkout, and installs it beside the peers."""
    script = Path(__file__).resolve().parents[2] / "scripts" / "wheel"
    wheel = subprocess.run([script], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--force-reinstall", wheel], check=True)


def measure_large(settings: Settings, name: str) -> LargeFit:
    rows = data.generate(settings, name)
    problem = Problem(rows, "logistic", l2=1 / rows.rows)
    optimum = Optimum(Store(settings, problem))
    runner = Runner(problem, optimum)

    def fit(precision: str, tol: float | None = None) -> tuple[float, float]:
        from talweg import TalwegClassifier

        x = runner.convert(Matrix(precision)).value
        model = TalwegClassifier(fit_intercept=False, tol=tol)
        run = in_child(
            lambda: model.fit(x, rows.y),
            FIT_CAP_SECONDS,
            warm_up=lambda: model.fit(x[:300], rows.y[:300]),
            collect=lambda fitted: fitted.coef_,
        )
        optimum.offer(objective := problem.objective(run.value))
        return run.seconds, objective

    fit(PRECISIONS[0], TARGET / 100)
    fits = [min(fit(precision), fit(precision)) for precision in PRECISIONS]
    if any(optimum.error(objective) > TARGET / (1 - TARGET) for _, objective in fits):
        raise TalwegError("it missed the optimum")
    seconds = [seconds for seconds, _ in fits]
    log(f"  talweg: {seconds[0]:.3g} s, {seconds[1]:.3g} s")

    winner, best = None, settings.cap or max(LEAST_CAP_SECONDS, CAP_LEAD * seconds[0])
    favourites = (*catalog.NEWTON, "liblinear dual", "lbfgs float32")
    peers = [*scikit_learn.peers(problem, settings.threads), *scikit_learn.liblinear(problem)]
    for peer in sorted(peers, key=lambda peer: not any(word in peer.name for word in favourites)):
        attempt = runner.climb(peer, None, best)
        solved = runner.solved(attempt)
        log(f"  {peer.name}: {attempt.seconds:.3g} s{'' if solved else ', missed'}")
        if solved and attempt.seconds < best:
            winner, best = peer.name.removeprefix("scikit-learn "), attempt.seconds
    return LargeFit(name, f"{rows.rows:,} x {rows.width:,}", seconds, winner, best)


def measure_calls() -> list[Call]:
    """In a child, since scikit-learn's OpenMP would hang the children of later suites."""
    return list(in_child(_time_calls, FIT_CAP_SECONDS).value)


def _fastest(call: Callable[[], Any]) -> float:
    return min(timeit.repeat(call, number=1, repeat=10))


def _time_calls() -> list[Call]:
    from talweg import TalwegClassifier, TalwegRegressor

    warnings.simplefilter("ignore")
    calls = []
    logistic = [LogisticRegression(solver=s) for s in ("lbfgs", "newton-cholesky", "newton-cg")]
    for name, ours, theirs in (
        ("iris", TalwegClassifier(), logistic),
        ("wine", TalwegClassifier(), logistic),
        ("breast_cancer", TalwegClassifier(), [*logistic, LogisticRegression(solver="liblinear")]),
        ("digits", TalwegClassifier(), logistic),
        ("diabetes", TalwegRegressor(), [Ridge()]),
    ):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        x = scale(x)
        peer_seconds = min(_fastest(partial(peer.fit, x, y)) for peer in theirs)
        calls.append(Call(f"fit {name}", _fastest(partial(ours.fit, x, y)), peer_seconds))

    x, y = datasets.make_classification(2_000_000, 20, random_state=0)
    models = [model.fit(x[:1000], y[:1000]) for model in (TalwegClassifier(), logistic[0])]
    for rows in (x[:1], x):
        times = [_fastest(partial(model.predict_proba, rows)) for model in models]
        calls.append(Call(f"predict_proba {len(rows):,} x 20", *times))
    return calls


def large_table(fits: list[LargeFit]) -> str:
    def cells(fit: LargeFit) -> list[str]:
        over = "" if fit.peer else "over "
        return [
            fit.name,
            fit.shape,
            *(f"{seconds:.3g}" for seconds in fit.seconds),
            f"{over}{fit.peer_seconds:.3g}" + (f", {fit.peer}" if fit.peer else ""),
            *(f"{over}{fit.peer_seconds / seconds:.1f}×" for seconds in fit.seconds),
        ]

    header = ["Set", "Shape", *PRECISIONS, "scikit-learn", *(f"Lead in {p}" for p in PRECISIONS)]
    return report.table("Python: fit, in seconds", header, map(cells, fits))


def call_table(calls: list[Call]) -> str:
    rows = ([c.name, f"{1e3 * c.seconds:.3g}", f"{1e3 * c.peer_seconds:.3g}"] for c in calls)
    return report.table("Python: other calls, in ms", ["Call", "talweg", "scikit-learn"], rows)
