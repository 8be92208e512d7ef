"""The pictures of the README and the docs."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from .bound import Errors
from .curves import FLOOR, Curves
from .ladder import TARGET
from .settings import log

OURS = "#0e7490"
OTHERS = ("#d9700b", "#7c4ddb", "#c0262d", "#5b8c1a", "#5d6b79", "#c2569b")


def new_axes(title: str, x_label: str, y_label: str) -> Any:
    axes = Figure(figsize=(8, 4), layout="constrained").subplots()
    axes.set_title(title, loc="left", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label, yscale="log")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e2e7ec")
    return axes


def save(axes: Any, path: Path) -> None:
    axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    axes.figure.savefig(path, dpi=110)
    log(f"drew {path}")


def error_against_time(curves: Curves, folder: Path) -> None:
    axes = new_axes(curves.title, "seconds of solving", "relative distance from the optimum")
    colours = (OURS, *OTHERS)
    for place, (solver, runs) in enumerate(curves.runs.items()):
        axes.plot(
            [run.seconds for run in runs],
            [max(run.error, FLOOR / 100) for run in runs],
            marker="o",
            markersize=4,
            linewidth=1.3 if place else 2.6,
            color=colours[place % len(colours)],
            label=solver,
        )
    axes.axhline(
        TARGET, color="black", linewidth=0.8, linestyle=":", label="talweg's default --tol"
    )
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=FLOOR)
    save(axes, folder / "error-against-time.png")


def error_under_bound(errors: Errors, folder: Path) -> None:
    axes = new_axes(errors.title, "steps T", "F(average) − min F")
    axes.set_xscale("log")
    axes.plot(errors.steps, errors.bounds, "--", color=OTHERS[1], label="bound, B ρ / √T")
    means = [sum(seeds) / len(seeds) for seeds in errors.errors]
    axes.plot(errors.steps, means, "o-", color=OURS, markersize=4, label="measured mean")
    lows, highs = ([pick(seeds) for seeds in errors.errors] for pick in (min, max))
    label = f"range of {len(errors.errors[0])} seeds"
    axes.fill_between(errors.steps, lows, highs, color=OURS, alpha=0.2, linewidth=0, label=label)
    save(axes, folder / "error-under-bound.png")
