"""Makes the image for the tests without a registry, and without compiling talweg again."""

import contextlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, output, succeeds

BASE = "talweg-test:base"
# Docker drops an image's layers with its last tag, so this one is kept for the next run.
LAST_BUILD = "talweg-test:runtime"


def exists(image):
    return succeeds("docker", "image", "inspect", image)


def obstacle(from_host=True):
    if not succeeds("docker", "info"):
        return "no Docker engine answers"
    if not ("BASE_IMAGE" in os.environ or exists(BASE) or os.geteuid() == 0):
        return "debootstrap needs root; set BASE_IMAGE to use another base"
    if from_host and platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm":
        return "only programs that were built on Debian 12 run in the image"
    return None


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
def from_host():
    """Yields an image made by the Dockerfile's last stage from the build that is on PATH."""
    image = f"talweg-test:{os.getpid()}"
    recipe = (ROOT / "deploy/Dockerfile").read_text()
    runtime = recipe[recipe.rindex("\nFROM ") :].replace("--from=build /out", "out")
    previous = output("docker", "images", "--quiet", LAST_BUILD)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        build = Path(shutil.which("talweg")).parents[1]
        flags = ["--component", "talweg", "--strip", "--prefix", out / "local"]
        output("cmake", "--install", build, *flags)
        programs = (out / "local/bin").iterdir()
        (out / "packages.txt").write_text(output(ROOT / "deploy/runtime-packages", *programs))
        Path(folder, "Dockerfile").write_text(f"ARG BASE_IMAGE={provide_base()}{runtime}")
        tags = [f"--tag={image}", f"--tag={LAST_BUILD}"]
        subprocess.check_call(["docker", "build", "--force-rm", *tags, folder])
    if previous and previous != output("docker", "images", "--quiet", LAST_BUILD):
        succeeds("docker", "rmi", previous)
    try:
        yield image
    finally:
        succeeds("docker", "rmi", image)


def copy_build_context(folder):
    """Fills `folder` with what .dockerignore lets through."""
    image = f"talweg-test:context-{os.getpid()}"
    with contextlib.ExitStack() as cleanup:
        recipe = "FROM scratch\nCOPY . /src\n"
        output("docker", "build", "--force-rm", "--file=-", f"--tag={image}", ROOT, input=recipe)
        cleanup.callback(succeeds, "docker", "rmi", image)
        container = output("docker", "create", image, "never-run")
        cleanup.callback(succeeds, "docker", "rm", container)
        output("docker", "cp", f"{container}:/src/.", folder)
