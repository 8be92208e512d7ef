"""Small problems in shapes that the main races lack, to find where talweg leads least."""

from collections.abc import Sequence
from dataclasses import replace

from . import report
from .catalog import COORDINATES, DUAL, NEWTON, PRIMAL, Entry
from .race import Result

PEER_MODULES = ("liblinear", "scikit_learn")
CAP_SECONDS = 3
BUDGET_SECONDS = 3  # For starting peers on one problem.


def entries() -> list[Entry]:
    found = [Entry("softmax", "classes", "softmax", PRIMAL, share=1)]
    for name in ("long", "short", "vast"):
        found += [
            Entry("logistic", name, "logistic", DUAL, share=1),
            Entry("hinge", name, "hinge", DUAL, share=1),
            Entry("l1-logistic", name, "logistic", COORDINATES, l1=True, share=1),
        ]
    for name, favourites in (("text", DUAL), ("dense", NEWTON)):
        for entry in (
            Entry("logistic", name, "logistic", favourites, share=0.05),
            Entry("hinge", name, "hinge", DUAL, share=0.05),
        ):
            found += [
                replace(entry, kind=f"{entry.kind}-weak", l2_times_rows=0.01),
                replace(entry, kind=f"{entry.kind}-strong", l2_times_rows=100),
            ]
    for loss in ("hinge", "squared-hinge"):
        found += [
            Entry(f"{loss}-classes", "text", loss, DUAL, share=0.05, labels="classes"),
            Entry(f"{loss}-classes", "classes", loss, DUAL, share=1, labels="classes"),
            Entry(loss, "clicks", loss, DUAL, share=0.05),
        ]
    return [
        *found,
        Entry("logistic", "clicks", "logistic", DUAL, share=0.05),
        Entry("least-squares", "short", "squared", ("sparse_cg", *PRIMAL), share=1),
        Entry("lasso", "long", "squared", COORDINATES, l1=True, share=1),
        Entry("poisson", "short", "poisson", PRIMAL, share=1),
    ]


def lead(result: Result) -> float:
    """0 if talweg missed, and infinite if only the peers did."""
    if not result.talweg.solve_seconds:
        return 0
    times = [peer.solve_seconds for peer in result.peers if peer.solve_seconds]
    return min(times, default=float("inf")) / result.talweg.solve_seconds


def table(results: Sequence[Result]) -> str:
    return report.race_table("Corners, worst first", sorted(results, key=lead), from_file=False)
