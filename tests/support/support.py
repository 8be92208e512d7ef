"""What the test scripts share. `talweg` must be on PATH."""

import random
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77  # SKIP_RETURN_CODE in CMakeLists.txt.


def skip_if(reason):
    if reason:
        print(f"Skipped: {reason}")
        sys.exit(SKIPPED)


def output(*command, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    options.setdefault("timeout", 300)
    return subprocess.check_output(command, text=True, **options).strip()


def succeeds(*command, **options):
    try:
        return subprocess.run(command, capture_output=True, check=False, **options).returncode == 0
    except FileNotFoundError:
        return False


def wait_for(what, look):
    """Calls `look` until it returns something true, and returns that."""
    deadline = time.monotonic() + 180
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return found


def documented(page, heading):
    """The first block of commands under a heading of a page in docs/."""
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"^## {heading}\n.*?^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)[1]


def write_rows(path, count, seed):
    """Two equally likely classes, which the sign of x1 - x2 + x3 - x4 tells apart."""
    generator = random.Random(seed)
    with path.open("w") as file:
        for _ in range(count):
            x = [generator.gauss(0, 1) for _ in range(10)]
            label = 1 if x[0] - x[1] + x[2] - x[3] > 0 else -1
            print(label, *(f"{j}:{value:.4f}" for j, value in enumerate(x, 1)), file=file)
