"""Jobs on a server, or in this process."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

from . import _native
from ._data import Path
from ._model import Model
from ._options import reword, thread_count
from ._status import Status
from ._submission import Origin, Submission


class JobError(RuntimeError):
    """A job was cancelled, or failed through no fault of its data or options."""


class _Connections:
    """gRPC hangs in the forked child of a process that has used it, so such a child is refused."""

    def __init__(self) -> None:
        self._process: int | None = None

    def open(self, address: str, credentials: str, insecure: bool) -> _native.Cluster:
        if self._process not in (None, os.getpid()):
            raise RuntimeError(
                "this process was forked from one that had connected to a server, and so cannot "
                "connect; start it with 'spawn' or 'forkserver', or with joblib's default backend"
            )
        self._process = os.getpid()
        return _native.Cluster.connect(address, credentials, insecure)


_connections = _Connections()


class Client:
    """Submits and finds jobs. Threads may share one.

    `server` is HOST:PORT, by default $TALWEG_SERVER or else 127.0.0.1:7070. `credentials` is the
    server's client.credentials, by default the one in $XDG_STATE_HOME/talweg.
    """

    def __init__(
        self, server: str | None = None, *, credentials: Path | None = None, insecure: bool = False
    ) -> None:
        if insecure and credentials is not None:
            raise ValueError("insecure and credentials exclude each other")
        address = os.environ.get("TALWEG_SERVER", "") if server is None else server
        self._start(_connections.open(address, os.fspath(credentials or ""), insecure), False)

    @classmethod
    def embedded(cls, threads: int | None = None) -> Self:
        """A cluster in this process, on all its cores by default. Its jobs end with it."""
        client = cls.__new__(cls)
        client._start(_native.Cluster.embed(thread_count(threads)), True)
        return client

    def _start(self, cluster: _native.Cluster, is_embedded: bool) -> None:
        self._open_cluster: _native.Cluster | None = cluster
        self._is_embedded = is_embedded
        self._in_use: dict[str, Submission] = {}  # By embedded jobs that may not have ended.

    def close(self) -> None:
        """Jobs on a server go on. Embedded ones are cancelled."""
        self._open_cluster = None
        self._in_use.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, data: Any, y: Any = None, sample_weight: Any = None, **options: Any) -> "Job":
        """Starts a job on a matrix, a table, a path or a list of paths.

        The options are the flags of `talweg train`: loss="hinge", l2=[0.1, 0.01], steps=1000,
        no_intercept=True. An embedded job reads arrays in place, so leave them as they are until
        it has ended.
        """
        submission = Submission(data, y, sample_weight, options)
        if submission.worker_paths and self._is_embedded:
            raise ValueError("on_workers needs a server")
        try:
            report = self._cluster.submit(
                submission.flags, submission.bounds, submission.inputs, submission.worker_paths
            )
        except ValueError as error:
            raise ValueError(reword(str(error))) from None
        job = Job(self, Status.from_json(report).job, submission.origin)
        if self._is_embedded:
            self._in_use[job.id] = submission
        return job

    def job(self, id: str) -> "Job":
        """A job that was submitted earlier, by anyone. Raises LookupError if there is none."""
        self._cluster.status(id)
        return Job(self, id, Origin())

    def jobs(self) -> list[Status]:
        """Oldest first."""
        return [Status.from_report(report) for report in json.loads(self._cluster.jobs())]

    def workers(self) -> list[dict[str, Any]]:
        """As `talweg workers --json` lists them."""
        return list(json.loads(self._cluster.workers()))

    @property
    def _cluster(self) -> _native.Cluster:
        if self._open_cluster is None:
            raise RuntimeError("the client is closed")
        return self._open_cluster


class Job:
    """A job of a `Client`. Ctrl-C ends any wait, and leaves the job running."""

    def __init__(self, client: Client, id: str, origin: Origin) -> None:
        self.id = id
        self._client = client
        self._origin = origin

    def __repr__(self) -> str:
        return f"<talweg.Job {self.id}>"

    def status(self) -> Status:
        return self._note(self._client._cluster.status(self.id))

    def watch(self, interval: float = 0.2) -> Iterator[Status]:
        """Yields the status now and about every `interval` seconds. The last one has `ended`.

        While the server is away, it repeats the latest one with a message that says so.
        """
        yield (status := self.status())
        while not status.ended:
            try:
                status = self.wait(interval)
            except ConnectionError as error:
                status = replace(status, message=f"waiting for the server to return: {error}")
            yield status

    def wait(self, timeout: float = math.inf) -> Status:
        """The status once the job has ended, or after about `timeout` seconds.

        Raises ConnectionError if the server is away for all that time.
        """
        return self._note(self._client._cluster.wait(self.id, timeout))

    def weights(self, last: bool = False) -> Model:
        """The averaged iterate, or the `last` one, as soon as the job is running."""
        iterate = _native.Iterate.LAST if last else _native.Iterate.AVERAGE
        return self._origin.model(self._client._cluster.model(self.id, iterate))

    def result(self) -> Model:
        """Waits for the model. Raises ValueError for bad input, and JobError for any other end."""
        status = self.wait()
        if status.state == "failed":
            kind = ValueError if self._client._cluster.blames_input(self.id) else JobError
            raise kind(reword(status.message))
        if status.state != "succeeded":
            raise JobError(f"job {self.id} has no model: its state is {status.state}")
        return self._origin.model(self._client._cluster.model(self.id, _native.Iterate.RESULT))

    def cancel(self) -> Status:
        """Returns once the job has ended. One that had already ended stays as it is."""
        return self._note(self._client._cluster.cancel(self.id))

    def delete(self) -> None:
        """Cancels the job and forgets it, with its data and its model."""
        self._client._cluster.delete(self.id)
        self._client._in_use.pop(self.id, None)

    def _note(self, report: str) -> Status:
        status = Status.from_json(report)
        if status.ended:
            self._client._in_use.pop(self.id, None)
        return status
