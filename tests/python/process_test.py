"""The module is a good neighbour: to threads, signals, forks and other libraries."""

import subprocess
import sys
import textwrap

import pytest

from talweg import Client

PRELUDE = """
import numpy as np, talweg
x = np.random.default_rng(0).standard_normal((200, 3))
y = x[:, 0] > 0
endless = {"method": "sgd", "options": {"steps": 10**9, "name": "endless"}}
"""


def run(script, before=""):
    code = before + PRELUDE + textwrap.dedent(script)
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_literals(remote):
    return {name: str(value) for name, value in remote.items()}


@pytest.mark.parametrize("is_remote", [False, True])
def test_another_thread_runs_during_a_fit_and_ctrl_c_cancels_it(is_remote, request):
    where = as_literals(request.getfixturevalue("remote")) if is_remote else {}
    output = run(f"""
        import os, signal, sys, threading, time

        def interrupt_the_wait(main=threading.get_ident()):
            while sys._current_frames()[main].f_code is not talweg.Job.wait.__code__:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt_the_wait).start()
        try:
            talweg.TalwegClassifier(**endless, **{where}).fit(x, y)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert output == "interrupted\n"
    if is_remote:
        jobs = Client(**where).jobs()
        assert [job.state for job in jobs if job.name == "endless"] == ["cancelled"]


def test_forked_children_fit_and_predict_after_a_fit():
    run("""
        import multiprocessing

        fitted = talweg.TalwegClassifier().fit(x, y)

        def work(_):
            return talweg.TalwegClassifier().fit(x, y).score(x, y) - fitted.score(x, y)

        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(work, range(2)) == [0, 0]
    """)


def test_a_child_forked_after_a_connection_is_refused_and_does_not_hang(remote):
    output = run(f"""
        import os

        client = talweg.Client(**{as_literals(remote)})
        client.jobs()
        if os.fork() == 0:
            for attempt in (client.jobs, lambda: talweg.Client(**{as_literals(remote)})):
                try:
                    attempt()
                except RuntimeError as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert output.count("forked") == 2


def test_the_interpreter_ends_while_a_job_runs():
    run("""
        job = talweg.Client.embedded().submit(x, y, method="sgd", steps=10**9)
        next(status for status in job.watch(0.01) if status.steps > 0)
    """)


@pytest.mark.parametrize("first", ["talweg", "grpc, google.protobuf.struct_pb2, pyarrow.flight"])
def test_other_copies_of_grpc_and_protobuf_work_beside_it(remote, first):
    run(
        f"""
        import grpc, pyarrow.flight
        from google.protobuf import struct_pb2

        server = pyarrow.flight.FlightServerBase("grpc://127.0.0.1:0")
        with grpc.insecure_channel(
            f"127.0.0.1:{{server.port}}", [("grpc.enable_http_proxy", 0)]
        ) as channel:
            grpc.channel_ready_future(channel).result(60)
            assert talweg.TalwegClassifier(**{as_literals(remote)}).fit(x, y).score(x, y) > 0.9
        server.shutdown()
        message = struct_pb2.Value(number_value=2)
        assert struct_pb2.Value.FromString(message.SerializeToString()) == message
        """,
        before=f"import {first}\n",
    )
