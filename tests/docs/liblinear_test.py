"""Each line of the LIBLINEAR table in docs/coming-from.md gives the weights that LIBLINEAR does."""

import json
import math
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import ROOT, output, skip_if, write_rows

ROWS, COST = 200, 0.05
FORMULAS = {"1/(nC)": 1 / (ROWS * COST), "1/(2nC)": 1 / (2 * ROWS * COST)}


def conversions():
    page = (ROOT / "docs/coming-from.md").read_text()
    for solvers, flags in re.findall(r"^\| (`-s .*?) \| `(.*?)` \|", page, re.MULTILINE):
        ours = [str(FORMULAS.get(word, word)) for word in flags.split()]
        for theirs in re.findall("`(.*?)`", solvers):
            yield theirs.split(), ours


class LiblinearTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        write_rows(self.folder / "rows", ROWS, seed=1)

    def run_here(self, *command):
        return output(*command, cwd=self.folder, env={"PATH": os.environ["PATH"]})

    def liblinear(self, flags):
        self.run_here("liblinear-train", "-c", str(COST), "-e", "1e-8", *flags, "rows", "theirs")
        head, weights = (self.folder / "theirs").read_text().split("\nw\n")
        sign = -1 if "label -1" in head else 1
        return [sign * float(weight) for weight in weights.split()]

    def talweg(self, flags):
        self.run_here("talweg", "train", "rows", *flags, "--no-intercept", "-o", "ours")
        return json.loads(self.run_here("talweg", "show", "ours", "--json"))["weights"][0]

    def test_the_weights_are_the_same(self):
        pairs = list(conversions())
        self.assertEqual(len(pairs), 10)
        for theirs, ours in pairs:
            with self.subTest(theirs):
                expected = self.liblinear(theirs)
                distance = math.dist(self.talweg(ours), expected) / math.hypot(*expected)
                self.assertLess(distance, 1e-3)


if __name__ == "__main__":
    skip_if(not shutil.which("liblinear-train") and "it needs liblinear-tools")
    unittest.main(verbosity=2)
