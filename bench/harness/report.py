"""The results as Markdown."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean

from .race import NOT_RUN, Finish, Result
from .settings import Settings

PACKAGES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "pyarrow",
    "liblinear-official",
    "liblinear-multicore",
    "snapml",
    "cyanure",
    "glum",
    "skglm",
    "vowpalwabbit",
    "cvxpy",
)
REUSED_NOTE = "\\* The peer's time is from an earlier run (`--reuse-peers`)."


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = (" | ".join(cell.replace("|", "\\|") for cell in line) for line in lines)
    return f"### {title}\n\n" + "".join(f"| {line} |\n" for line in cells)


def seconds(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}×"


def summary(ratios: Sequence[float], problems: int) -> str:
    if not ratios:
        return ""
    return (
        f"\nGeometric mean {times(geometric_mean(ratios))}, worst {times(min(ratios))}, "
        f"over {len(ratios)} of {problems} problems.\n"
    )


def caveats(result: Result) -> str:
    not_run = sum(peer.note == NOT_RUN for peer in result.peers)
    text = f" ({not_run} of {len(result.peers)} not run)" if not_run else ""
    return text if result.certified else f"{text} (optimum unproven)"


def race_table(title: str, results: Sequence[Result], from_file: bool) -> str:
    def time_of(finish: Finish) -> float | None:
        return finish.file_seconds if from_file else finish.solve_seconds

    rows, ratios = [], []
    for result in results:
        ours = time_of(result.talweg)
        finishers = [(time, peer) for peer in result.peers if (time := time_of(peer))]
        row = [result.name, result.shape, seconds(ours), result.talweg.note]
        if finishers:
            theirs, best = min(finishers, key=lambda finisher: finisher[0])
            ratios += [theirs / ours] if ours else []
            row += [seconds(theirs) + "\\*" * best.reused]
            row += [best.solver + caveats(result)]
            row += [times(theirs / ours if ours else None)]
        else:
            row += ["", f"no peer finished{caveats(result)}", ""]
        rows.append(row)
    header = ["Problem", "Size", "talweg, s", "Its run", "Best peer, s", "Peer", "talweg's lead"]
    return table(title, header, rows) + summary(ratios, len(results))


def peer_table(title: str, results: Sequence[Result]) -> str:
    rows = []
    for result in results:
        optimum = f"{'optimum' if result.certified else 'best known'} {result.optimum:.7g}"
        rows.append([f"**{result.name}**", f"`{result.command}`", optimum])
        rows += [["", peer.solver, peer.note + "\\*" * peer.reused] for peer in result.peers]
    return table(title, ["Problem", "Solver", "Solve alone"], rows)


def machine(settings: Settings) -> dict[str, str]:
    models = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    folders = [*sys.path, *map(str, Path(sys.prefix).glob("liblinear-*"))]
    found = {
        package.name.replace("_", "-"): package.version
        for package in metadata.distributions(path=folders)
    }
    return {
        "Processor": models.partition("\n")[0].strip(" \t:") or platform.machine(),
        "Cores": str(settings.threads),
        "Memory": f"{memory / 2**30:.0f} GiB",
        "Load at the start": f"{os.getloadavg()[0]:.1f}",
        "Data": f"seed {settings.seed}, scale {settings.scale:g}",
        "Python": platform.python_version(),
        "Packages": ", ".join(f"{name} {found.get(name, '(not installed)')}" for name in PACKAGES),
    }
