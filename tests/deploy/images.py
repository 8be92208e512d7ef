"""Builds the images for the Compose test without a registry, reusing the last run's work."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REPOSITORY = "talweg-test"
BASE = f"{REPOSITORY}:base"


def succeeds(*command):
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


def exists(image):
    return succeeds("docker", "image", "inspect", image)


def base_is_available():
    return "BASE_IMAGE" in os.environ or exists(BASE) or os.geteuid() == 0


def provide_base():
    """The name of a Debian 12 image."""
    if "BASE_IMAGE" in os.environ:
        return os.environ["BASE_IMAGE"]
    if not exists(BASE):
        # The mirror that apt uses here, or else debootstrap's default.
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        mirror = subprocess.check_output(query, text=True).split()[:1]
        # /tmp is often mounted nodev, which debootstrap refuses.
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            root, archive = f"{folder}/root", f"{folder}/root.tar"
            subprocess.check_call(["debootstrap", "--variant=minbase", "bookworm", root, *mirror])
            subprocess.check_call(["tar", "-cf", archive, "-C", root, "--exclude=*.deb", "."])
            subprocess.check_call(["docker", "import", archive, BASE])
    return BASE


@contextlib.contextmanager
def built():
    """Builds the Dockerfile, and yields the arguments with which Compose finds the same layers.

    Docker drops the layers of an image with its last tag, so each stage keeps a tag between runs.
    """
    arguments = {"BASE_IMAGE": provide_base()}
    with contextlib.ExitStack() as cleanup:
        for stage in ("build", "runtime"):
            image = f"{REPOSITORY}:{stage}"
            if exists(image):
                previous = f"{image}-previous"
                subprocess.check_call(["docker", "tag", image, previous])
                cleanup.callback(succeeds, "docker", "rmi", previous)
                if stage == "build":
                    arguments["PREVIOUS_BUILD"] = previous
            flags = [
                "--file=deploy/Dockerfile",
                "--force-rm",
                f"--target={stage}",
                f"--tag={image}",
            ]
            flags += [f"--build-arg={name}={value}" for name, value in arguments.items()]
            subprocess.check_call(["docker", "build", *flags, "."], cwd=ROOT)
        yield arguments
