"""Runs the commands of docs/compose.md, and disturbs jobs on the cluster that they start.

With --from-source the image is compiled in Docker, as it is for a user.
"""

import contextlib
import json
import os
import re
import shutil
import stat
import sys
import tempfile
import time
import unittest
from pathlib import Path

import images
from compose_project import Project, await_health, compose_is_installed, documented, inspect, log_of
from support import output, skip_if, succeeds, wait_for, write_rows

FROM_SOURCE = "--from-source" in sys.argv
LONG_JOB = ["train.svm", "--method=sgd", "--step-size=0.1", "--steps=5000", "--shards=6"]


def first_start(cleanup):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    write_rows(folder / "train.svm", 5000, seed=1)
    write_rows(folder / "test.svm", 1000, seed=2)
    if FROM_SOURCE:
        image = f"talweg-test:source-{os.getpid()}"
        cleanup.callback(succeeds, "docker", "rmi", image)
    else:
        image = cleanup.enter_context(images.from_host())
    project = Project(folder, image)
    cleanup.callback(project.remove)
    project.start()
    return project


class Documented(unittest.TestCase):
    def assert_trains(self, *preparation):
        (cluster.folder / "train.model").unlink(missing_ok=True)
        report = cluster.shell(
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

    def test_the_daemons_are_healthy_and_not_root(self):
        for container in [cluster.server, *cluster.containers("worker")]:
            await_health(container, "healthy")
            users = output("docker", "top", container, "-o", "uid,pid").split()[2::2]
            self.assertEqual(set(users), {"10001"})

    def test_only_the_server_is_published_and_only_on_loopback(self):
        ports = [
            (service, binding["HostIp"])
            for service in ("server", "worker")
            for container in cluster.containers(service)
            for bindings in inspect(container)["NetworkSettings"]["Ports"].values()
            for binding in bindings or []
        ]
        self.assertEqual(ports, [("server", "127.0.0.1")])

    def test_workers_get_only_their_own_credentials(self):
        workers = cluster.containers("worker")
        mounts = [{m["Destination"]: m for m in inspect(c)["Mounts"]} for c in workers]
        self.assertEqual(set(mounts[0]), {"/credentials", "/var/lib/talweg"})
        self.assertFalse(mounts[0]["/credentials"]["RW"])
        self.assertNotEqual(*(each["/var/lib/talweg"]["Name"] for each in mounts))
        files = output("docker", "exec", workers[0], "find", *mounts[0], "-name", "*.credentials")
        self.assertEqual(files.split(), ["/credentials/worker.credentials"])

    def test_the_copied_credentials_are_private(self):
        mode = (cluster.folder / "client.credentials").stat().st_mode
        self.assertEqual(stat.S_IMODE(mode), 0o600)

    def test_a_worker_heeds_its_containers_cpu_limit(self):
        self.assertRegex(log_of(cluster.containers("worker")[0]), r"compute threads: 1\b")


class Files(unittest.TestCase):
    def test_every_installed_compose_accepts_the_file(self):
        programs = {shutil.which("docker-compose", path=folder) for folder in os.get_exec_path()}
        for program in ["docker compose", *filter(None, programs)]:
            self.assertIn("service_completed_successfully", cluster.shell(f"{program} config"))

    def test_the_build_context_has_all_that_the_build_reads(self):
        with tempfile.TemporaryDirectory() as folder:
            images.copy_build_context(folder)
            output("cmake", "--preset", "default", "-DBUILD_TESTING=OFF", cwd=folder)
            targets = ["talweg", "talweg-server", "talweg-worker"]
            self.assertTrue(succeeds("ninja", "-C", "build", "-n", *targets, cwd=folder))
            rules = Path(folder, "build/cmake_install.cmake").read_text()
            installed = re.findall(rf'"({re.escape(folder)}/(?!build\b)[^"]+)"', rules)
            self.assertIn(f"{folder}/README.md", installed)
            self.assertEqual([path for path in installed if not os.path.exists(path)], [])
            self.assertTrue(os.access(f"{folder}/deploy/runtime-packages", os.X_OK))


class Faults(unittest.TestCase):
    """Whatever happens during a job, its model is that of an undisturbed run."""

    @classmethod
    def setUpClass(cls):
        cls.undisturbed = cls.model_of(cluster.talweg("submit", *LONG_JOB)["job"])

    @staticmethod
    def model_of(job):
        output("talweg", "wait", job, *cluster.flags, cwd=cluster.folder)
        cluster.talweg("model", job, "-o", "long.model")
        return (cluster.folder / "long.model").read_bytes()

    @staticmethod
    def throttle(on):
        """A server that is short of CPU keeps its job running for as long as a fault takes."""
        output("docker", "update", f"--cpu-quota={2000 if on else -1}", cluster.server)

    def status(self):
        return cluster.talweg("status", self.job)

    def assert_running(self):
        self.assertEqual(self.status()["state"], "running")

    def await_checkpoint(self):
        """A server that stops can write none itself if its workers have gone first."""
        earlier = self.status()["checkpoints"]
        wait_for("a checkpoint", lambda: self.status()["checkpoints"] > earlier)

    def busiest_worker(self):
        """Its name is its container's id."""
        return max(cluster.talweg("workers"), key=lambda worker: worker["shards"])["name"]

    @contextlib.contextmanager
    def during_a_job(self):
        self.throttle(True)
        try:
            self.job = cluster.talweg("submit", *LONG_JOB)["job"]
            wait_for("the first steps", lambda: self.status()["steps"] > 0)
            yield
        finally:
            self.throttle(False)
        self.assertEqual(self.model_of(self.job), self.undisturbed)

    def restart_server(self):
        self.throttle(False)
        output("docker", "start", cluster.server)
        cluster.connect()
        cluster.await_workers(2)

    def test_a_worker_is_killed(self):
        with self.during_a_job():
            victim = self.busiest_worker()
            self.addCleanup(cluster.await_workers, 2)
            self.addCleanup(output, "docker", "start", victim)
            output("docker", "kill", victim)
            cluster.await_workers(1)
            self.assert_running()

    def test_a_worker_that_exits_is_restarted(self):
        with self.during_a_job():
            victim = self.busiest_worker()
            # The shell may end with its container, before it can report.
            succeeds("docker", "exec", victim, "sh", "-c", "kill 1")
            self.assert_running()
        wait_for("the restart", lambda: inspect(victim)["RestartCount"] > 0)
        cluster.await_workers(2)

    def test_a_worker_is_cut_off(self):
        network = f"{cluster.name}_default"
        with self.during_a_job():
            victim = self.busiest_worker()
            output("docker", "network", "disconnect", network, victim)
            self.addCleanup(cluster.await_workers, 2)
            self.addCleanup(output, "docker", "network", "connect", network, victim)
            self.assert_running()
        cluster.await_workers(1)
        await_health(victim, "unhealthy")

    def test_a_worker_is_added(self):
        self.addCleanup(cluster.start)
        with self.during_a_job():
            cluster.shell(documented("Start the cluster").replace("worker=2", "worker=3"))
            cluster.await_workers(3)
            wait_for("its share", lambda: cluster.talweg("workers")[-1]["shards"] > 0)
            self.assert_running()

    def test_the_server_is_killed(self):
        with self.during_a_job():
            self.await_checkpoint()
            output("docker", "kill", cluster.server)
            self.restart_server()
        self.assertGreater(self.status()["resumed_steps"], 0)

    def test_the_server_checkpoints_when_it_is_stopped_as_pid_1(self):
        first = output("docker", "exec", cluster.server, "cat", "/proc/1/comm")
        self.assertEqual(first, "talweg-server")
        with self.during_a_job():
            steps = self.status()["steps"]
            start = time.monotonic()
            output("docker", "stop", cluster.server)
            seconds = time.monotonic() - start
            exit_code = inspect(cluster.server)["State"]["ExitCode"]
            self.restart_server()
        self.assertEqual(exit_code, 0)
        self.assertLess(seconds, 10)
        self.assertGreaterEqual(self.status()["resumed_steps"], steps)

    def test_the_workers_token_is_replaced(self):
        def workers_file():
            worker = cluster.containers("worker")[0]
            return output("docker", "exec", worker, "cat", "/credentials/worker.credentials")

        before = workers_file()
        with self.during_a_job():
            self.await_checkpoint()
            cluster.shell(documented("Replace a token"))
            cluster.connect()
        cluster.await_workers(2)
        self.assertNotEqual(workers_file(), before)
        self.assertEqual(self.status()["resumes"], 1)

    def test_workers_start_before_the_servers_name_resolves(self):
        with self.during_a_job():
            self.await_checkpoint()
            cluster.shell("docker compose down", "docker compose up --detach worker")
            for worker in cluster.containers("worker"):
                wait_for("the cause", lambda w=worker: "its name does not resolve" in log_of(w))
            cluster.start()
        self.assertEqual(self.status()["resumes"], 1)


if __name__ == "__main__":
    if FROM_SOURCE:
        sys.argv.remove("--from-source")
        sys.argv.append("Documented")
        asked = os.environ.get("TALWEG_TEST_FROM_SOURCE")
        skip_if(not asked and "compiling in Docker is slow; TALWEG_TEST_FROM_SOURCE=1 asks for it")
    skip_if(images.obstacle(from_host=not FROM_SOURCE))
    skip_if(not compose_is_installed() and "Docker Compose is not installed")
    with contextlib.ExitStack() as stack:
        cluster = first_start(stack)
        unittest.main(verbosity=2)
