"""deb_test.py BUILD packs that build, installs the package in a bare Debian, and uses it there."""

import json
import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import images
from support import ROOT, output, skip_if, succeeds, write_rows

INSTALL_AND_USE = """
{ apt-get update -qq || true; apt-get install -qq --yes --no-install-recommends /in/*.deb; } >&2
setpriv --reuid nobody --regid nogroup --clear-groups /in/use_installed.sh /in/rows.svm
"""


class DebTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output("cpack", "--config", f"{sys.argv[1]}/CPackConfig.cmake", "-B", cls.folder)
        shutil.rmtree(cls.folder / "_CPack_Packages")
        [cls.package] = cls.folder.glob("talweg_*.deb")

    def test_it_needs_libraries_but_no_development_packages(self):
        depends = output("dpkg-deb", "--field", self.package, "Depends")
        self.assertIn("libssl3", depends)
        self.assertNotIn("-dev", depends)

    def test_it_has_the_manual_and_the_notices(self):
        listing = output("dpkg-deb", "--contents", self.package)
        for file in ("copyright", "docs/cli.md", "third-party/libjs-chart.js.copyright"):
            self.assertRegex(listing, rf"-rw-r--r-- root/root .* \./usr/share/doc/talweg/{file}\n")

    def test_it_trains_in_a_bare_debian(self):
        write_rows(self.folder / "rows.svm", 1000, seed=1)
        shutil.copy(ROOT / "tests/packages/use_installed.sh", self.folder)
        output("chmod", "--recursive", "a+rX", self.folder)
        name = f"talweg-test-deb-{os.getpid()}"
        create = ["docker", "create", "--name", name, "--env", "DEBIAN_FRONTEND=noninteractive"]
        output(*create, images.provide_base(), "bash", "-ec", INSTALL_AND_USE)
        self.addCleanup(succeeds, "docker", "rm", "--force", name)
        output("docker", "cp", self.folder, f"{name}:/in")
        report = output("docker", "start", "--attach", name)
        self.assertGreater(json.loads(report)["accuracy"], 0.97)


if __name__ == "__main__":
    skip_if(images.obstacle())
    unittest.main(argv=sys.argv[:1], verbosity=2)
