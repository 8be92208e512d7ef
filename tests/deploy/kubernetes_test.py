"""Runs the commands of docs/kubernetes.md against an API server, and the pods in Docker.

There is no kubelet: `DockerPod` turns a pod's spec, as the API server stored it, into `docker run`.
"""

import base64
import contextlib
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

import images
from support import ROOT, documented, output, skip_if, succeeds, wait_for, write_rows


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def running(folder, *command):
    with (folder / f"{command[0]}.log").open("w+") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            yield
        finally:
            if process.poll() is not None:
                print(Path(log.name).read_text())
            process.kill()
            process.wait()


@contextlib.contextmanager
def api_server(folder):
    """Yields an environment in which kubectl reaches a new API server on loopback."""
    store, peer, api = (f"127.0.0.1:{port}" for port in free_ports(3))
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    output("openssl", "genrsa", "-out", folder / "accounts.key")
    cluster = {"server": f"https://{api}", "certificate-authority": "tls/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    environment = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": folder / "config"}
    etcd = [
        f"--listen-client-urls=http://{store}",
        f"--advertise-client-urls=http://{store}",
        f"--listen-peer-urls=http://{peer}",
        f"--initial-advertise-peer-urls=http://{peer}",
        f"--initial-cluster=default=http://{peer}",
    ]
    server = [
        f"--etcd-servers=http://{store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={api.split(':')[1]}",
        "--endpoint-reconciler-type=none",
        "--cert-dir=tls",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-account-issuer=test",
    ]
    with running(folder, "etcd", *etcd), running(folder, "kube-apiserver", *server):
        wait_for("its certificate", (folder / "tls/apiserver.key").exists)
        wait_for("the API", lambda: succeeds("kubectl", "get", "--raw=/readyz", env=environment))
        yield environment


def quantity(text):
    number, unit = re.fullmatch(r"(\d+)(|Mi|Gi)", text).groups()
    return int(number) << {"": 0, "Mi": 20, "Gi": 30}[unit]


class DockerPod:
    def __init__(self, test, workload):
        self.test = test
        self.template = workload["spec"]["template"]
        self.pod = self.template["spec"]
        (self.container,) = self.pod["containers"]
        self.volumes = {m["name"]: self.make_volume(m) for m in self.container["volumeMounts"]}

    def make_volume(self, mount):
        """As the kubelet does: owned by root, and open to the pod's fsGroup."""
        volume = output("docker", "volume", "create")
        self.test.addCleanup(output, "docker", "volume", "rm", volume)
        sources = {each["name"]: each.get("secret") for each in self.pod["volumes"]}
        script = ["cd /v", "chmod 2770 ."]
        if secret := sources.get(mount["name"]):
            for name, data in self.test.get(f"secret/{secret['secretName']}")["data"].items():
                script.append(f"echo {data} | base64 -d >{name}")
                script.append(f"chmod {secret['defaultMode']:o} {name}")
        script.append(f"chown -R 0:{self.pod['securityContext']['fsGroup']} .")
        flags = ["--rm", "--interactive", "--user=0", "--network=none", f"--volume={volume}:/v"]
        output("docker", "run", *flags, self.test.image, "sh", "-e", input="\n".join(script))
        return volume

    def command(self):
        line = "\n".join(self.container["command"] + self.container["args"])
        for variable in self.container["env"]:
            kind, resource = variable["valueFrom"]["resourceFieldRef"]["resource"].split(".")
            value = quantity(self.container["resources"][kind][resource])
            line = line.replace(f"$({variable['name']})", str(value))
        return line.split("\n")

    def start(self):
        security = self.pod["securityContext"] | self.container["securityContext"]
        service = self.test.get("service/talweg-server")
        flags = [
            f"--network={self.test.network}",
            "--dns=127.0.0.1",
            f"--user={security['runAsUser']}:{security['runAsGroup']}",
            f"--read-only={security['readOnlyRootFilesystem']}",
            f"--security-opt=no-new-privileges={not security['allowPrivilegeEscalation']}",
            f"--memory={quantity(self.container['resources']['limits']['memory'])}",
            *(f"--cap-drop={each}" for each in security["capabilities"]["drop"]),
            *(f"--publish=127.0.0.1::{each['containerPort']}" for each in self.container["ports"]),
        ]
        if service["spec"]["selector"].items() <= self.template["metadata"]["labels"].items():
            (port,) = service["spec"]["ports"]
            self.test.assertEqual(port["port"], self.port(port["targetPort"]))
            flags.append(f"--network-alias={service['metadata']['name']}")
        for mount in self.container["volumeMounts"]:
            mode = "ro" if mount.get("readOnly") else "rw"
            flags.append(
                f"--volume={self.volumes[mount['name']]}:{mount['mountPath']}:{mode},nocopy"
            )
        self.id = output("docker", "run", "--detach", *flags, self.test.image, *self.command())
        self.test.addCleanup(output, "docker", "rm", "--force", self.id)
        self.test.addCleanup(output, "docker", "logs", self.id)

    def port(self, name):
        return next(
            each["containerPort"] for each in self.container["ports"] if each["name"] == name
        )

    def address(self, port):
        return output("docker", "port", self.id, str(self.port(port)))

    def passes(self, probe):
        request = self.container[f"{probe}Probe"]["httpGet"]
        url = f"http://{self.address(request['port'])}{request['path']}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
                return True
        except OSError:
            return False


class KubernetesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.folder / "deploy").symlink_to(ROOT / "deploy")
        cls.environment = cls.enterClassContext(api_server(cls.folder))
        cls.shell(documented("kubernetes.md", "Make the secrets"))
        cls.shell("kubectl label namespace talweg pod-security.kubernetes.io/warn=restricted")
        cls.shell(documented("kubernetes.md", "Start the cluster"))

    @classmethod
    def shell(cls, script, **options):
        strict = 'kubectl() { command kubectl --warnings-as-errors "$@"; }\n'
        bash = ["bash", "-euo", "pipefail", "-c", strict + script]
        return output(*bash, cwd=cls.folder, env=cls.environment, **options)

    def get(self, name):
        return json.loads(self.shell(f"kubectl --namespace talweg get {name} --output json"))

    def test_the_api_server_would_refuse_a_faulty_manifest(self):
        for right, wrong, complaint in [
            ("periodSeconds", "period", "unknown field"),
            ("runAsNonRoot: true", "runAsNonRoot: false", "would violate PodSecurity"),
        ]:
            with self.assertRaises(subprocess.CalledProcessError) as refusal:
                self.shell(
                    f"kubectl kustomize deploy/kubernetes | sed 's/{right}/{wrong}/' |"
                    "kubectl --namespace talweg apply --dry-run=server --filename -",
                    stderr=subprocess.STDOUT,
                )
            self.assertIn(complaint, refusal.exception.output)

    def test_workers_are_scaled(self):
        self.shell(documented("kubernetes.md", "Add or remove workers"))
        self.assertEqual(self.get("deployment/talweg-worker")["spec"]["replicas"], 8)

    def test_the_workers_secret_has_no_other_roles_secrets(self):
        (data,) = self.get("secret/talweg-worker")["data"].values()
        text = base64.b64decode(data).decode()
        client = (self.folder / "talweg-secrets/client.credentials").read_text()
        self.assertNotIn(re.search("token: (.*)", client)[1], text)
        self.assertNotIn("PRIVATE KEY", text)

    def test_the_pods_train_a_model_and_their_probes_tell_the_truth(self):
        self.image = self.enterContext(images.from_host())
        self.network = f"talweg-test-pods-{os.getpid()}"
        output("docker", "network", "create", self.network)
        self.addCleanup(output, "docker", "network", "rm", self.network)
        server = DockerPod(self, self.get("statefulset/talweg-server"))
        worker = DockerPod(self, self.get("deployment/talweg-worker"))

        worker.start()
        wait_for("a live worker", lambda: worker.passes("liveness"))
        self.assertFalse(worker.passes("readiness"))
        server.start()
        wait_for("a started server", lambda: server.passes("startup"))
        self.assertTrue(server.passes("readiness") and server.passes("liveness"))
        wait_for("a ready worker", lambda: worker.passes("readiness"))

        def talweg(command):
            flags = f"--server {server.address('grpc')} --json"
            flags += " --credentials talweg-secrets/client.credentials"
            return json.loads(self.shell(f"talweg {command} {flags}"))

        write_rows(self.folder / "train.svm", 1000, seed=1)
        job = talweg("train train.svm -o train.model")["job"]
        (listed,) = talweg("workers")
        self.assertEqual((listed["threads"], listed["memory"]), (2, (4 << 30) // 5 * 4))

        # A new pod on the same volume.
        output("docker", "stop", server.id)
        wait_for("an unready worker", lambda: not worker.passes("readiness"))
        server.start()
        wait_for("a ready worker", lambda: worker.passes("readiness"))
        self.assertEqual(talweg(f"status {job}")["state"], "succeeded")


if __name__ == "__main__":
    for tool in ("etcd", "kube-apiserver", "kubectl"):
        skip_if(not shutil.which(tool) and f"{tool} is not installed")
    skip_if(images.obstacle())
    unittest.main(verbosity=2)
