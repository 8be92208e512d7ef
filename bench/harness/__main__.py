"""Runs the suites. Tables go to standard output and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from . import (
    bound,
    catalog,
    corners,
    curves,
    estimators,
    growth,
    interfaces,
    limits,
    path,
    plots,
    report,
    scaling,
    sgd,
    sgd_report,
    spark,
    steps,
    tables,
)
from .catalog import Entry
from .data import replacing
from .generators import MissingSourceError
from .peers import Field
from .problem import Problem
from .race import Race, Result
from .settings import Settings, log, parse
from .table_catalog import TABLES
from .talweg import TalwegError

T = TypeVar("T")


class Benchmark:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._machine = report.machine(settings)
        self._saved: dict[str, Any] = {"machine": self._machine}
        self._notes: list[str] = [report.REUSED_NOTE] if settings.reuse_peers else []
        self._details: list[str] = []
        self._failed = False
        self._measured = False

    def run(self) -> int:
        suites = {
            "logistic": self._logistic,
            "losses": self._losses,
            "corners": self._corners,
            "sgd": self._sgd,
            "path": self._path,
            "tables": self._tables,
            "curves": self._curves,
            "bound": self._bound,
            "python": self._python,
            "cluster": self._cluster,
            "network": self._network,
            "crowd": self._crowd,
            "limits": self._limits,
            "growth": self._growth,
            "interfaces": self._interfaces,
        }
        for name in self._settings.suites:
            suites[name]()
        if not self._measured:
            log("bench: --sets and --only select nothing in these suites")
            return 2
        setup = report.table("Setup", ["", ""], self._machine.items())
        print(*self._details, setup, *(f"{note}\n" for note in self._notes), sep="\n")
        self._save("notes", self._notes)
        log(f"saved {self._settings.json}")
        return int(self._failed)

    @cached_property
    def _field(self) -> Field:
        field = Field(self._settings.threads)
        self._notes += [f"Left out {name}: {why}." for name, why in field.left_out.items()]
        return field

    def _save(self, key: str, value: Any) -> None:
        self._saved[key] = value
        with replacing(self._settings.json) as partial_file:
            partial_file.write_text(json.dumps(self._saved, indent=1, default=asdict))

    def _measure(self, name: str, work: Callable[[], T]) -> list[T]:
        """The result of `work`, or nothing if it is not selected or cannot run."""
        if not self._settings.selects(name):
            return []
        log(name)
        self._measured = True
        try:
            result = work()
        except MissingSourceError as error:
            self._notes.append(f"Skipped {name}: {error}.")
        except TalwegError as error:
            self._notes.append(f"talweg failed in {name}: {error}")
            self._failed = True
        else:
            self._save(name, result)
            return [result]
        log(f"  {self._notes[-1]}")
        return []

    def _measure_all(self, kind: str, cases: Mapping[str, Callable[[], T]]) -> list[T]:
        return [
            result
            for name, work in cases.items()
            for result in self._measure(f"{kind}/{name}", work)
        ]

    def _selected(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.set_name in self._settings.sets]

    def _races(self, title: str, entries: Iterable[Entry], cap: float, from_file: bool) -> None:
        def race(entry: Entry) -> Result:
            return Race(self._settings, entry, self._field, self._settings.cap or cap).run(
                from_file
            )

        results = []
        for entry in self._selected(entries):
            results += self._measure(entry.name, partial(race, entry))
        if not results:
            return
        self._failed |= any(result.talweg.solve_seconds is None for result in results)
        if from_file:
            print(report.race_table(f"{title}: file to model", results, from_file=True))
        print(report.race_table(f"{title}: solve alone", results, from_file=False), flush=True)
        self._details.append(report.peer_table(f"{title}: every peer", results))

    def _logistic(self) -> None:
        self._races("Logistic loss", catalog.LOGISTIC, cap=90, from_file=True)

    def _losses(self) -> None:
        self._races("Other losses", catalog.LOSSES, cap=20, from_file=False)
        self._races("Constraints", catalog.CONSTRAINED, cap=20, from_file=False)

    def _corners(self) -> None:
        settings = self._settings
        settings = replace(settings, budget=min(settings.budget, corners.BUDGET_SECONDS))
        peers = Field(settings.threads, corners.PEER_MODULES)

        def race(entry: Entry) -> Result:
            cap = settings.cap or corners.CAP_SECONDS
            return Race(settings, entry, peers, cap).run(from_file=False)

        results = []
        for entry in corners.entries():
            results += self._measure(f"corner/{entry.name}", partial(race, entry))
        if results:
            self._failed |= any(result.talweg.solve_seconds is None for result in results)
            print(corners.table(results), flush=True)
            self._details.append(report.peer_table("Corners: every peer", results))

    def _each_set(self, kind: str, measure: Callable[[Settings, str, Problem], T]) -> list[T]:
        def work(entry: Entry) -> T:
            return measure(self._settings, entry.set_name, entry.build(self._settings))

        entries = self._selected(catalog.LOGISTIC)
        return self._measure_all(kind, {entry.set_name: partial(work, entry) for entry in entries})

    def _sgd(self) -> None:
        if loads := self._each_set("load", sgd.measure_load):
            print(sgd_report.load_table(loads), flush=True)
        if passes := self._each_set("pass", sgd.measure_pass):
            print(sgd_report.pass_table(passes, self._settings.local_steps), flush=True)
        for rates in self._measure("steps", partial(steps.measure, self._settings)):
            print(sgd_report.rate_table(rates), flush=True)

    def _path(self) -> None:
        cases = {name: partial(path.measure, self._settings, name) for name in self._settings.sets}
        if comparisons := self._measure_all("path", cases):
            print(path.table(comparisons), flush=True)

    def _tables(self) -> None:
        cases = {table.name: partial(tables.measure, self._settings, table) for table in TABLES}
        if results := self._measure_all("table", cases):
            print(tables.tables(results), flush=True)

    def _curves(self) -> None:
        for entry in self._selected(catalog.LOGISTIC)[:1]:
            work = partial(curves.measure, self._settings, entry, self._field)
            for measured in self._measure(f"curves/{entry.set_name}", work):
                plots.error_against_time(measured, self._settings.plots)

    def _bound(self) -> None:
        for errors in self._measure("bound", partial(bound.measure, self._settings)):
            plots.error_under_bound(errors, self._settings.plots)

    def _python(self) -> None:
        estimators.install()
        fit = partial(estimators.measure_large, self._settings)
        cases = {name: partial(fit, name) for name in self._settings.sets}
        if fits := self._measure_all("python", cases):
            print(estimators.large_table(fits), flush=True)
        for calls in self._measure("python/calls", estimators.measure_calls):
            print(estimators.call_table(calls), flush=True)

    def _cluster(self) -> None:
        if costs := self._each_set("cluster", scaling.measure_cost):
            print(scaling.cost_table(costs), flush=True)
        if races := self._each_set("spark", spark.measure):
            print(spark.table(races, costs), flush=True)

    def _network(self) -> None:
        name = self._settings.sets[0]
        work = partial(scaling.measure_network, self._settings, name)
        for trips in self._measure(f"network/{name}", work):
            print(scaling.network_table(trips), flush=True)

    def _crowd(self) -> None:
        name = self._settings.sets[0]
        work = partial(scaling.measure_crowd, self._settings, name)
        for crowd in self._measure(f"crowd/{name}", work):
            print(scaling.crowd_table(crowd), flush=True)

    def _limits(self) -> None:
        if rounds := self._measure_all("limit/round", limits.round_cases(self._settings)):
            print(limits.round_table(rounds), flush=True)
        if loads := self._measure_all("limit", limits.load_cases(self._settings)):
            print(limits.load_table(loads), flush=True)

    def _growth(self) -> None:
        if pairs := self._measure_all("growth", growth.cases(self._settings)):
            print(growth.table(pairs), flush=True)

    def _interfaces(self) -> None:
        if matches := self._measure_all("interface", interfaces.cases(self._settings)):
            print(interfaces.table(matches), flush=True)


if __name__ == "__main__":
    sys.exit(Benchmark(parse()).run())
