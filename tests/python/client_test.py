"""Jobs, both embedded and on a real server."""

import signal
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

from talweg import Client, JobError, TalwegClassifier


@pytest.fixture(params=["embedded", "remote"])
def client(request):
    is_remote = request.param == "remote"
    with Client(**request.getfixturevalue("remote")) if is_remote else Client.embedded() as opened:
        yield opened


def test_files_and_arrays_give_one_model(client, matrix):
    x, z, _ = matrix
    dump_svmlight_file(x, z, "x.svm", zero_based=False)
    jobs = [client.submit("x.svm", tol=1e-12, name="file"), client.submit(x, z, tol=1e-12)]
    assert_allclose(jobs[0].result().coef, jobs[1].result().coef, atol=1e-6)
    assert list(jobs[0].watch())[-1].stop_reason == "tolerance"
    assert {status.job: status.name for status in client.jobs()}[jobs[0].id] == "file"
    assert client.job(jobs[1].id).result().status.rows == len(x)
    assert len(client.workers()) == 1
    jobs[0].delete()
    with pytest.raises(LookupError):
        jobs[0].status()


def test_the_averaged_iterate_of_a_running_job(client, matrix):
    x, z, _ = matrix
    job = client.submit(x, z, method="sgd", steps=10**9, step_size=0.005)
    first = next(status for status in job.watch(0.01) if status.steps > 100)
    later = next(status for status in job.watch(0.01) if status.steps > first.steps)
    assert later.state == "running"
    average = job.weights()
    assert np.mean((average.predict(x) - z) ** 2) < 0.8 * z.var()
    assert not np.array_equal(job.weights(last=True).coef, average.coef)
    assert job.cancel().state == "cancelled"
    with pytest.raises(JobError, match="cancelled"):
        job.result()


def test_a_job_starts_from_a_model(client, matrix):
    x, z, _ = matrix
    best = client.submit(x, z, tol=1e-12).result()
    job = client.submit(x, z, init=best, method="gd", steps=1, step_size=1e-6)
    assert_allclose(job.result().coef, best.coef, atol=1e-5)


def test_a_bad_row_fails_the_job(client):
    with pytest.raises(ValueError, match="row 1: the value in column 0 is NaN"):
        client.submit([[1], [np.nan]], [0.5, 1]).result()


def test_a_server_gives_the_embedded_model(remote, matrix, frame):
    x, z, _ = matrix
    for rows, y in ((np.asfortranarray(x), z > 0), (sp.csr_array(x), z > 0), frame):
        there = TalwegClassifier(**remote).fit(rows, y)
        assert np.array_equal(there.coef_, TalwegClassifier().fit(rows, y).coef_)
        assert there.status_.job not in [status.job for status in Client(**remote).jobs()]


def test_files_may_stay_on_the_workers(remote, cluster):
    (cluster.data_root / "x.svm").write_text("3 1:1\n5 1:2\n7 1:3\n")
    job = Client(**remote).submit("x.svm", on_workers=True, loss="squared", l2=0)
    assert_allclose(job.result().coef, [[2]])


def test_watching_outlasts_a_restart_of_the_server(own_cluster, matrix):
    x, z, _ = matrix
    job = Client(**own_cluster.remote).submit(x, z, method="sgd", steps=10**9, step_size=0.005)
    statuses = job.watch(0.01)
    last = next(status for status in statuses if status.steps > 0)
    own_cluster.kill_server()
    away = next(statuses)
    assert "waiting for the server" in away.message
    assert (away.state, away.steps) == ("running", last.steps)
    own_cluster.start_server()
    assert any(status.state == "running" and not status.message for status in statuses)


@pytest.mark.parametrize("is_download", [False, True])
def test_a_signal_ends_the_wait_for_a_lost_server(own_cluster, is_download):
    client = Client(**own_cluster.remote)
    submit = partial(client.submit, [[1], [2]], [0.5, 1])
    job = submit()
    ended = job.wait()
    job.wait = lambda: ended  # So that result() loses the server between the end and the download.
    own_cluster.kill_server()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            (job.result if is_download else submit)()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert raised.value.__context__ is None  # It did not first run out of patience.


def test_the_other_roles_credentials_are_refused(remote):
    wrong = remote["credentials"].with_name("worker.credentials")
    with pytest.raises(PermissionError):
        Client(remote["server"], credentials=wrong).jobs()
