"""Runs the commands of docs/compose.md against deploy/compose.yaml. `talweg` must be on PATH."""

import json
import os
import random
import re
import stat
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import images

SKIPPED = 77  # SKIP_RETURN_CODE in CMakeLists.txt.
COMPOSE_1 = """docker() {
  if [[ $1 == compose ]]; then docker-compose "${@:2}"; else command docker "$@"; fi
}"""
# Not `down --rmi`, which removes images in parallel and trips over their shared layers.
REMOVE_IMAGES = """docker images --format '{{.Repository}}' |
  sed -n "/^${COMPOSE_PROJECT_NAME}[-_]/p" | xargs --no-run-if-empty docker rmi"""


def documented(heading):
    """The first block of commands under a heading of the page."""
    page = (images.ROOT / "docs/compose.md").read_text()
    return re.search(rf"^## {heading}\n.*?^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def write_rows(path, count, seed):
    """Two equally likely classes, which the sign of x1 - x2 + x3 - x4 tells apart."""
    generator = random.Random(seed)
    with path.open("w") as file:
        for _ in range(count):
            x = [generator.gauss(0, 1) for _ in range(10)]
            label = 1 if x[0] - x[1] + x[2] - x[3] > 0 else -1
            print(label, *(f"{j}:{value:.4f}" for j, value in enumerate(x, 1)), file=file)


class ComposeTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        build_arguments = cls.enterClassContext(images.built())
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prelude = "" if images.succeeds("docker", "compose", "version") else COMPOSE_1
        cls.environment = {
            **os.environ,
            **build_arguments,
            "COMPOSE_FILE": str(images.ROOT / "deploy/compose.yaml"),
            "COMPOSE_PROJECT_NAME": f"talweg-test-{os.getpid()}",
            "TALWEG_PORT": "0",
        }
        write_rows(cls.folder / "train.svm", 5000, seed=1)
        write_rows(cls.folder / "test.svm", 1000, seed=2)

        cls.addClassCleanup(cls.shell, REMOVE_IMAGES)
        cls.addClassCleanup(cls.shell, documented("Stop the cluster"))
        cls.addClassCleanup(cls.shell, "docker compose logs --no-color >&2")
        cls.shell(documented("Start the cluster"))
        cls.await_workers(2)

    @classmethod
    def await_workers(cls, count):
        # The call is refused until the server listens.
        query = "talweg workers --json --credentials client.credentials || echo []"
        deadline = time.monotonic() + 60
        while len(workers := json.loads(cls.shell(documented("Connect"), query))) != count:
            if time.monotonic() > deadline:
                raise AssertionError(f"expected {count} workers, but the server lists {workers}")

    @classmethod
    def shell(cls, *commands):
        """Runs the commands in one shell, and returns what the last one printed."""
        script = "\n".join([cls.prelude, "{ :", *commands[:-1], "} >&2", commands[-1]])
        return subprocess.check_output(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=cls.folder,
            env=cls.environment,
            stdin=subprocess.DEVNULL,
            text=True,
            timeout=300,
        )

    def containers(self, service):
        return json.loads(self.shell(f"docker inspect $(docker compose ps -q {service})"))

    def assert_trains(self, *preparation):
        (self.folder / "train.model").unlink(missing_ok=True)
        report = self.shell(
            documented("Connect"),
            *preparation,
            documented("Train a model"),
            "talweg eval train.model test.svm --json",
        )
        self.assertGreater(json.loads(report)["accuracy"], 0.97)

    def test_trains_from_the_host(self):
        self.assert_trains()

    def test_trains_from_the_client_container(self):
        self.assert_trains(documented("Use the image's talweg"))

    def test_no_process_runs_as_root(self):
        for container in self.containers("server") + self.containers("worker"):
            users = self.shell(f"docker top {container['Id']} -o uid,pid").split()[2::2]
            self.assertEqual(set(users), {"10001"})

    def test_only_the_server_is_published_and_only_on_loopback(self):
        ports = [
            (service, binding["HostIp"])
            for service in ("server", "worker")
            for container in self.containers(service)
            for bindings in container["NetworkSettings"]["Ports"].values()
            for binding in bindings or []
        ]
        self.assertEqual(ports, [("server", "127.0.0.1")])

    def test_workers_get_only_their_own_credentials(self):
        mounts = self.containers("worker")[0]["Mounts"]
        self.assertEqual([(m["Destination"], m["RW"]) for m in mounts], [("/credentials", False)])
        files = self.shell("docker compose exec -T worker ls -A /credentials")
        self.assertEqual(files.split(), ["worker.credentials"])

    def test_the_copied_credentials_are_private(self):
        self.shell(documented("Connect"))
        self.assertEqual(stat.S_IMODE((self.folder / "client.credentials").stat().st_mode), 0o600)


def obstacle():
    if not images.succeeds("docker", "info"):
        return "no Docker engine answers"
    if not any(images.succeeds(*c, "version") for c in (["docker", "compose"], ["docker-compose"])):
        return "Docker Compose is not installed"
    if not images.base_is_available():
        return "debootstrap needs root; set BASE_IMAGE to use another base"
    return None


if __name__ == "__main__":
    if reason := obstacle():
        print(f"Skipped: {reason}")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
