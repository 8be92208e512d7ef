"""install_test.py BUILD installs that build under a prefix of its own, and uses it there."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

from support import ROOT, output, write_rows


class InstallTest(unittest.TestCase):
    def test_the_installed_programs_train(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        prefix = folder / "a prefix"
        output("cmake", "--install", sys.argv[1], "--prefix", prefix)
        self.assertTrue((prefix / "share/doc/talweg/docs/tutorial.md").is_file())

        write_rows(folder / "rows.svm", 1000, seed=1)
        report = output(
            ROOT / "tests/packages/use_installed.sh",
            folder / "rows.svm",
            env={"PATH": f"{prefix}/bin:{os.defpath}", "TMPDIR": str(folder)},
        )
        self.assertGreater(json.loads(report)["accuracy"], 0.97)

    def test_the_changelog_has_this_version(self):
        version = output("talweg", "--version").split()[1]
        self.assertIn(f"\n## {version}\n", (ROOT / "CHANGELOG.md").read_text())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
