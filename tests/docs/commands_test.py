"""Runs the commands of the README and the tutorial, as written."""

import csv
import math
import os
import re
import shutil
import tempfile
import unittest
import urllib.request
from pathlib import Path

from local_cluster import LocalCluster
from support import ROOT, documented, output


def blocks(page, language):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def agree(shown, printed):
    """The same words, and numbers within a hundredth, since processors differ in the last bits."""

    def close(a, b):
        try:
            return math.isclose(float(a), float(b), rel_tol=0.01)
        except ValueError:
            return a == b

    ours, theirs = (re.split(r"[\s,]+", line.strip()) for line in (shown, printed))
    return len(ours) == len(theirs) and all(map(close, ours, theirs))


class CommandsTest(unittest.TestCase):
    def setUp(self):
        """A checkout as scripts/demo leaves it, with no talweg on PATH."""
        self.checkout = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.checkout / "docs").symlink_to(ROOT / "docs")
        (self.checkout / "build").mkdir()
        (self.checkout / "build/bin").symlink_to(Path(shutil.which("talweg")).parent)
        self.work = self.checkout / "build/churn"

    def shell(self, *commands, **variables):
        script = "\n".join(["exec 2>&1", *commands])
        environment = {"PATH": os.defpath, **variables}
        return output("bash", "-euo", "pipefail", "-c", script, cwd=self.checkout, env=environment)

    def assert_predicted(self):
        with (self.work / "predictions.csv").open() as file:
            predictions = [row["prediction"] for row in csv.DictReader(file)]
        self.assertEqual(len(predictions), 100)
        self.assertEqual(set(predictions), {"yes", "no"})

    def test_the_tutorial_prints_what_it_shows(self):
        printed = self.shell(*blocks("docs/tutorial.md", "sh")).splitlines()
        shown = "".join(blocks("docs/tutorial.md", "text")).splitlines()
        self.assertGreater(len(shown), 10)
        rest = iter(printed)
        for line in shown:
            if line != "…":
                self.assertTrue(any(agree(line, other) for other in rest), f"{line} in {printed}")
        self.assert_predicted()

    def test_the_readme(self):
        build, train, on_a_cluster, wheel = blocks("README.md", "sh")
        # These would rebuild the tree that this test runs in. PythonTest.Wheel runs the last.
        for script in re.findall(r"scripts/\w+", build + wheel):
            self.assertTrue(os.access(ROOT / script, os.X_OK), script)

        # ComposeTest runs the lines that need Docker. Here, processes stand in for the containers.
        lines = on_a_cluster.splitlines()
        tested = documented("compose.md", "Start the cluster") + documented("compose.md", "Connect")
        for line in (line for line in lines if "docker" in line):
            self.assertIn(line, tested.splitlines())
        *jobs, dashboard = (line for line in lines if "docker" not in line)
        cluster = self.enterContext(LocalCluster())
        cluster.start_worker("worker")
        credentials = cluster.folder / "state/talweg/client.credentials"
        connect = f"cp {credentials} .; export TALWEG_SERVER={cluster.environment['TALWEG_SERVER']}"
        compose_file = 'echo "$COMPOSE_FILE"'
        printed = self.shell(train, connect, *jobs, compose_file).splitlines()
        self.assert_predicted()
        self.assertEqual(os.path.normpath(printed[-1]), str(self.checkout / "deploy/compose.yaml"))
        [job] = cluster.report("jobs")
        self.assertEqual(job["state"], "succeeded")

        command = f"cd {self.work} && exec {dashboard}"
        _, link = cluster.start("bash", "-c", command, until=r"http://\S+(?=\n)")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(link + "api/jobs") as response:
            self.assertIn(job["job"], response.read().decode())


if __name__ == "__main__":
    unittest.main(verbosity=2)
