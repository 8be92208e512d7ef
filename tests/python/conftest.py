"""The tests run against an installed wheel, and use the programs that came with it."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from local_cluster import LocalCluster


class CommandLine:
    def __call__(self, *arguments):
        command = ["talweg", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def predict(self, model, data):
        self("predict", model, data, "-o", "predictions.csv")
        return pd.read_csv("predictions.csv")


@pytest.fixture
def cli():
    return CommandLine()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TALWEG_SERVER", raising=False)


class Cluster(LocalCluster):
    """A real server with one worker."""

    def __init__(self):
        super().__init__()
        self.data_root = self.folder / "data"
        self.data_root.mkdir()
        self.start_worker("worker", "--data-root", self.data_root)
        self.remote = {
            "server": self.environment["TALWEG_SERVER"],
            "credentials": self.folder / "state/talweg/client.credentials",
        }


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def own_cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def remote(cluster):
    """The `server` and `credentials` of the shared cluster."""
    return cluster.remote


@pytest.fixture
def matrix():
    """Rows with a third of zeros, noisy scores, and weights of which some are zero."""
    rng = np.random.default_rng(1)
    x = rng.standard_normal((400, 6)) * [1, 10, 0.1, 1, 1, 3] * (rng.random((400, 6)) < 0.7)
    z = x @ [1, -0.1, 5, 0, 0.5, 0.2] + 0.3 + rng.standard_normal(400)
    return x, z, rng.integers(0, 4, 400).astype(float)


@pytest.fixture
def frame():
    """A table with every kind of column, and labels."""
    rng = np.random.default_rng(2)
    n = 600

    def with_gaps(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(rng.random(n) < 0.1)

    x = pd.DataFrame(
        {
            "age": with_gaps(rng.normal(40, 10, n)),
            "rooms": with_gaps(rng.integers(1, 5, n), "Int64"),
            "floor": rng.integers(0, 9, n).astype(np.uint8),
            "town": with_gaps(rng.choice(["Oslo", "Tromsø", "a, b", " Bodø "], n), "str"),
            "plan": with_gaps(rng.choice(["basic", "pro"], n), "category"),
            "agent": with_gaps(rng.choice(["x", "y", "NA"], n), object),
            "lift": rng.random(n) < 0.5,
            "notes": rng.choice(["Quiet, with a view", "very loud", "a quiet street"], n),
        }
    )
    z = (x.age.fillna(40) - 40) / 10 + (x.town == "Oslo") - x.lift + rng.standard_normal(n)
    return x, pd.Series(np.where(z > 0, "yes", "no"), name="sold")
