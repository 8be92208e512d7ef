"""Error against time. Each point is a whole run of a solver, at a tolerance of its own."""

from dataclasses import dataclass

from . import talweg
from .catalog import Entry
from .ladder import LOOSEST_RUNG, TIGHTEST_RUNG, Optimum, Runner
from .peers import Field
from .peers.peer import Peer
from .settings import Settings, log
from .store import Store

FLOOR = 1e-6  # The least error that is plotted.
TOLERANCES = (0.3, 0.1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)
SECONDS_FOR_A_PEER = 20.0  # For all its runs, unless --cap says otherwise.


@dataclass(frozen=True)
class Run:
    seconds: float
    error: float


@dataclass(frozen=True)
class Curves:
    title: str
    runs: dict[str, list[Run]]  # By solver, talweg first.


def frontier(runs: list[Run]) -> list[Run]:
    """Those that no other run beats in both time and error, as far as the floor."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: run.seconds):
        if not kept or (kept[-1].error > FLOOR and run.error < kept[-1].error):
            kept.append(run)
    return kept


def descend(runner: Runner, optimum: Optimum, peer: Peer, seconds: float) -> list[Run]:
    runs = []
    for rung in range(LOOSEST_RUNG // 2, TIGHTEST_RUNG + 1):
        attempt = runner.attempt(peer, rung, seconds)
        if attempt.objective is None:
            log(f"  {peer.name}: {attempt.failure or 'out of time'}")
            break
        runs.append(Run(attempt.seconds, optimum.error(attempt.objective)))
        log(f"  {peer.name}: {attempt.seconds:.3g} s, {runs[-1].error:.0e} off")
        seconds -= attempt.seconds
        if runs[-1].error <= FLOOR or seconds < attempt.seconds:
            break
    return runs


def measure(settings: Settings, entry: Entry, field: Field) -> Curves:
    """talweg and the entry's favourites, which are the peers that lead its race."""
    problem = entry.build(settings)
    optimum = Optimum(Store(settings, problem))
    optimum.offer(talweg.train(settings, problem, "--tol", str(FLOOR / 100)).objective)

    ours = [talweg.train(settings, problem, "--tol", str(tolerance)) for tolerance in TOLERANCES]
    runs = {"talweg": [Run(run.solve_seconds, optimum.error(run.objective)) for run in ours]}
    runner = Runner(problem, optimum)
    for peer in field.fitting(problem):
        if any(word in peer.name for word in entry.favourites):
            runs[peer.name] = descend(runner, optimum, peer, settings.cap or SECONDS_FOR_A_PEER)
    shape = f"{problem.data.rows:,} rows × {problem.data.width:,} features"
    return Curves(
        title=f"Logistic regression on “{entry.set_name}”: {shape}, {settings.threads} cores",
        runs={solver: frontier(found) for solver, found in runs.items() if found},
    )
