"""Runs clang-tidy on the given files, except where the same input has passed before.

The input is clang-tidy's version and configuration, the compile command, and the content of every
file that the compiler reads. The checkout's own path is left out, so all checkouts share the cache.
Run it from the root of the checkout.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TIDY = ["clang-tidy-22", "--quiet"]
SCAN = ["clang-scan-deps-22", "--format=experimental-full"]
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))


@dataclass(frozen=True)
class Unit:
    """A translation unit."""

    source: Path
    command: str
    reads: frozenset[Path]


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return result.stdout


@cache
def real_path(name: str) -> Path:
    return Path(name).resolve()


@cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def settings_for(folder: Path) -> str:
    # The rest of the version text names the host's processor.
    version = [line for line in output_of(*TIDY, "--version").splitlines() if "version" in line]
    return f"{TIDY} {version} {output_of(*TIDY, '--dump-config', folder / 'any.cc', '--')}"


def key_of(unit: Unit) -> str:
    root = str(Path.cwd())
    reads = sorted(f"{file} {digest_of(file)}".replace(root, "") for file in unit.reads)
    parts = [settings_for(unit.source.parent), unit.command.replace(root, ""), *reads]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def scan(build: Path, files: set[Path]) -> list[Unit]:
    """The build's units, or only those of `files` when no header is among them."""
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not real_path(entry["file"]).is_relative_to(build)
    ]
    if all(file.suffix != ".h" for file in files):
        entries = [entry for entry in entries if real_path(entry["file"]) in files]
    commands = {real_path(entry["file"]): entry["command"] for entry in entries}
    with tempfile.NamedTemporaryFile("w") as database:
        json.dump(entries, database)
        database.flush()
        found = json.loads(
            output_of(*SCAN, "-j", str(JOBS), "--compilation-database", database.name)
        )
    units = []
    for unit in found["translation-units"]:
        compile_step = unit["commands"][0]
        source = real_path(compile_step["input-file"])
        reads = frozenset(map(real_path, compile_step["file-deps"]))
        units.append(Unit(source, commands[source], reads))
    return sorted(units, key=lambda unit: (len(unit.reads), unit.source))


def covering(units: list[Unit], files: set[Path]) -> tuple[list[Unit], set[Path]]:
    """The units to check so that all of `files` are read, and the files that no unit reads."""
    chosen = [unit for unit in units if unit.source in files]
    unread = files.difference(*(unit.reads for unit in chosen))
    for unit in units:
        if unread & unit.reads:
            chosen.append(unit)
            unread -= unit.reads
    return chosen, unread


def passes(unit: Unit, build: Path, record: Path) -> bool:
    result = subprocess.run(
        [*TIDY, "-p", str(build), str(unit.source)], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=real_path, required=True, help="CMake's build folder")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are recorded")
    parser.add_argument("files", type=real_path, nargs="+")
    args = parser.parse_args()

    files = set(args.files)
    units, unread = covering(scan(args.build, files), files)
    for file in sorted(unread):
        print(f"{file}: error: no target compiles or includes this file")

    args.cache.mkdir(parents=True, exist_ok=True)
    records = {unit: args.cache / key_of(unit) for unit in units}
    due = [unit for unit in units if not records[unit].exists()]
    print(f"Checking {len(due)} of {len(units)} units; the rest passed before", flush=True)
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda unit: passes(unit, args.build, records[unit]), due))
    return 0 if all(results) and not unread else 1


if __name__ == "__main__":
    sys.exit(main())
