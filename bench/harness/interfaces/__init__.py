"""The ways into talweg that no race takes, each beside its peers. All times are from a file."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from .. import report
from ..settings import Settings
from ..table_catalog import NUMBERS
from . import scoring, start_up, training
from .match import Match

SETS = ("text", "dense")


def cases(settings: Settings) -> dict[str, Callable[[], Match]]:
    found: dict[str, Callable[[], Match]] = {}
    libsvm = training.LibsvmMatches(settings)
    for name in settings.among(SETS):
        for command in scoring.COMMANDS:
            found[f"{command}/{name}"] = partial(scoring.libsvm, settings, command, name)
        for codec in training.SUFFIXES:
            found[f"{codec}/{name}"] = partial(libsvm.compressed, codec, name)
        found[f"upload/{name}"] = partial(libsvm.uploaded, name)
    for command in scoring.COMMANDS:
        found[f"{command}/{NUMBERS.name}"] = partial(scoring.csv, settings, command)
    for codec in training.SUFFIXES:
        found[f"{codec}/{NUMBERS.name}"] = partial(training.compressed_csv, settings, codec)
    for command in ("train", *scoring.COMMANDS):
        found[f"{command}/tiny"] = partial(start_up.measure, settings, command)
    return found


def table(matches: Sequence[Match]) -> str:
    rows = []
    for match in sorted(matches, key=lambda match: match.lead or math.inf):
        peer = match.best_peer
        theirs = [report.seconds(match.peers[peer]), peer] if peer else ["", "no peer finished"]
        rows.append([match.name, report.seconds(match.seconds), *theirs, report.times(match.lead)])
    header = ["Case", "talweg, s", "Best peer, s", "Peer", "talweg's lead"]
    leads = [match.lead for match in matches if match.lead]
    return report.table("Interfaces, worst first", header, rows) + report.summary(leads, len(rows))
