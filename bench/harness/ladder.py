"""Finds the loosest tolerance at which a peer comes close enough to the optimum."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .peers.peer import Layout, Peer
from .problem import Problem
from .store import Store
from .timing import ChildError, OverCapError, Timed, in_child, timed, with_repeat

TARGET = 1e-4  # The relative distance from the optimum that counts as solved.
# Tolerances form a ladder with two rungs to a decade. Rung 0 is the peer's first guess.
LOOSEST_RUNG = -4
TIGHTEST_RUNG = 18
REFERENCE_RUNG = 10


class Optimum:
    """The lowest objective that anyone has reached, as computed here from their weights."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def value(self) -> float:
        return float(self._store.get("optimum", math.inf))

    def offer(self, objective: float) -> None:
        if objective < self.value:
            self._store.put("optimum", objective)

    def error(self, objective: float) -> float:
        return objective / self.value - 1 if math.isfinite(objective) else math.inf


@dataclass(frozen=True)
class Attempt:
    rung: int
    tolerance: float
    seconds: float  # The cap, if it was killed there.
    objective: float | None = None  # None if it was killed or failed.
    failure: str = ""

    @property
    def killed(self) -> bool:
        return self.objective is None and not self.failure


class Runner:
    """Runs peers on one problem."""

    def __init__(self, problem: Problem, optimum: Optimum) -> None:
        self._problem = problem
        self._miniature = problem.miniature()
        self._optimum = optimum
        self._converted: dict[Layout, Timed] = {}

    def convert(self, layout: Layout) -> Timed:
        """The rows in `layout`, and the time to get there from what the reader returned."""
        if layout not in self._converted:
            layout(self._miniature.data)  # A layout may compile code on first use.
            _ = self._problem.data.as_read
            self._converted[layout] = timed(lambda: layout(self._problem.data))
        return self._converted[layout]

    def attempt(self, peer: Peer, rung: int, cap: float) -> Attempt:
        tolerance = float(f"{10 ** ((round(2 * math.log10(peer.loosest)) - rung) / 2):.1g}")
        rows = self.convert(peer.layout).value

        def warm_up() -> Any:
            small = self._miniature
            return peer.warm_up and peer.fit(small, peer.layout(small.data), peer.loosest / 100)

        if peer.compiles:
            # Compiled here, the code serves every later child. They report any failure.
            with warnings.catch_warnings(action="ignore"), suppress(Exception):
                warm_up()
        try:
            run = in_child(
                lambda: peer.fit(self._problem, rows, tolerance), cap, warm_up, peer.weights
            )
        except OverCapError:
            return Attempt(rung, tolerance, cap)
        except ChildError as error:
            return Attempt(rung, tolerance, 0, failure=str(error))
        objective = self._problem.objective(run.value)
        self._optimum.offer(objective)
        return Attempt(rung, tolerance, run.seconds, objective)

    def solved(self, attempt: Attempt) -> bool:
        return attempt.objective is not None and self._optimum.error(attempt.objective) <= TARGET

    def climb(self, peer: Peer, known_rung: int | None, cap: float) -> Attempt:
        """Tightens until the peer succeeds or stalls, or no rung is left that it could finish.

        `known_rung` is where an earlier run succeeded, having ruled out the looser ones.
        """
        ruled_out = (LOOSEST_RUNG if known_rung is None else known_rung) - 1
        too_slow: Attempt | None = None
        misses: list[Attempt] = []
        attempt = self.attempt(peer, known_rung or 0, cap)
        while not self.solved(attempt):
            if attempt.killed:
                too_slow, rung = attempt, ruled_out + 1
            elif (
                attempt.objective is None
                or attempt.rung >= TIGHTEST_RUNG
                or stalled(misses, attempt)
            ):
                return attempt
            else:
                misses.append(attempt)
                ruled_out = attempt.rung
                # Assume that the error falls as the tolerance squared: by a decade a rung.
                decades = math.log10(min(self._optimum.error(attempt.objective), 1) / TARGET)
                rung = attempt.rung + max(1, int(decades))
            if too_slow and ruled_out + 1 >= too_slow.rung:
                return too_slow
            attempt = self.attempt(peer, min(rung, too_slow.rung - 1) if too_slow else rung, cap)
        # Some solvers beat that rule, so the rungs that were skipped get their chance.
        while attempt.rung - 1 > ruled_out:
            looser = self.attempt(peer, attempt.rung - 1, cap)
            if not self.solved(looser):
                break
            attempt = looser

        def again() -> Attempt:
            second = self.attempt(peer, attempt.rung, cap)
            return second if self.solved(second) else attempt

        return with_repeat(attempt, again, lambda run: run.seconds)


def stalled(misses: list[Attempt], latest: Attempt) -> bool:
    """Whether a slow run did no worse at a hundred times the tolerance."""
    return any(
        miss.seconds > 1
        and miss.rung <= latest.rung - 4
        and (miss.objective or 0) <= (latest.objective or 0)
        for miss in misses
    )
