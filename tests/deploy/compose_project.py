"""deploy/compose.yaml under a project name and a port of its own."""

import json
import os
import subprocess

import images
import support
from support import ROOT, output, succeeds, wait_for

STANDALONE = """docker() {
  if [[ $1 == compose ]]; then docker-compose "${@:2}"; else command docker "$@"; fi
}"""
# The name of a server that is down is asked of no outside resolver.
OVERRIDE = """services:
  worker:
    cpus: 1
    dns: 127.0.0.1
"""


def documented(heading):
    return support.documented("compose.md", heading)


def compose_is_installed():
    return succeeds("docker", "compose", "version") or succeeds("docker-compose", "version")


class Project:
    def __init__(self, folder, image):
        self.folder = folder
        self.name = f"talweg-test-{os.getpid()}"
        self.prelude = "" if succeeds("docker", "compose", "version") else STANDALONE
        self.caches = set()
        (folder / "override.yaml").write_text(OVERRIDE)
        self.environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith("TALWEG_")},
            "BASE_IMAGE": images.provide_base(),
            "COMPOSE_FILE": f"{ROOT}/deploy/compose.yaml:{folder}/override.yaml",
            "COMPOSE_PROJECT_NAME": self.name,
            "TALWEG_IMAGE": image,
            "TALWEG_PORT": "0",
        }

    def shell(self, *commands):
        """Runs the commands in one shell, and returns what the last one printed."""
        script = "\n".join([self.prelude, "{ :", *commands[:-1], "} >&2", commands[-1]])
        bash = ["bash", "-euo", "pipefail", "-c", script]
        return output(*bash, cwd=self.folder, env=self.environment, timeout=3000)

    def containers(self, service):
        filters = [
            f"--filter=label=com.docker.compose.{key}={value}"
            for key, value in (("project", self.name), ("service", service))
        ]
        return output("docker", "ps", "--all", "--quiet", *filters).split()

    def connect(self):
        """Needed after each start of the server, which takes another port of the host."""
        self.server = self.containers("server")[0]
        address = self.shell(documented("Connect"), "echo $TALWEG_SERVER")
        self.flags = ["--server", address, "--credentials", "client.credentials"]

    def talweg(self, *arguments):
        return json.loads(output("talweg", *arguments, "--json", *self.flags, cwd=self.folder))

    def await_workers(self, count):
        wait_for("the server", lambda: succeeds("talweg", "jobs", *self.flags, cwd=self.folder))
        wait_for(f"{count} workers", lambda: len(self.talweg("workers")) == count)
        # A worker's volume outlives its container, and Compose then forgets it.
        for worker in self.containers("worker"):
            self.caches |= {m["Name"] for m in inspect(worker)["Mounts"] if m["RW"]}

    def start(self):
        self.shell(documented("Start the cluster"))
        self.connect()
        self.await_workers(2)

    def remove(self):
        self.shell("docker compose logs --no-color || true", documented("Stop the cluster"))
        succeeds("docker", "volume", "rm", "--force", *self.caches)


def inspect(container):
    return json.loads(output("docker", "inspect", container))[0]


def log_of(container):
    return output("docker", "logs", container, stderr=subprocess.STDOUT)


def await_health(container, health):
    wait_for(health, lambda: inspect(container)["State"]["Health"]["Status"] == health)
