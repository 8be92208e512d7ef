"""What a cluster costs: beside the embedded run, behind a delay, and with very many workers.

The problem is logistic, with l2 = 1/n. The data is on the workers, which have one thread each.
"""

import resource
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import data, network, report, talweg
from .cluster import Cluster, Process, Words, cpu_seconds, new_cluster
from .problem import Problem
from .settings import Settings, log
from .timing import timed

REPEATS = 5
NETWORK_SHARE = 0.1  # Of a set's rows, in `network` and `crowd`.
NETWORK_WORKERS = (2, 8, 32)
DELAYS_MS = (0, 1, 20)
CROWD = 200


@dataclass(frozen=True)
class Job:
    wall_seconds: float
    cpu_seconds: float  # Of all processes.
    summary: dict[str, Any]  # What `train --json` printed.

    @property
    def solve_seconds(self) -> float:
        return float(self.summary["solve_seconds"])


def run_job(train: Callable[[], Any], daemons: Sequence[Process] = ()) -> Job:
    def spent() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return ended.ru_utime + ended.ru_stime + sum(map(cpu_seconds, daemons))

    before = spent()
    run = timed(train)
    if run.value["stop_reason"] != "tolerance":
        raise talweg.TalwegError(f"it stopped short: {run.value['message']}")
    return Job(run.seconds, spent() - before, run.value)


def job_on(cluster: Cluster, problem: Problem, *flags: str) -> Job:
    words = ["train", problem.data.path.name, "--on-workers", *problem.flags(), *flags]
    return run_job(
        lambda: cluster.must(*words, "-o", cluster.folder / "model"),
        [cluster.server, *cluster.workers],
    )


def quickest(jobs: Iterable[Job]) -> Job:
    return min(jobs, key=lambda job: job.wall_seconds)


@dataclass(frozen=True)
class Cost:
    set_name: str
    embedded: Job
    # By the number of workers. A later job finds its rows in their caches.
    first: dict[int, Job]
    later: dict[int, Job]


def measure_cost(settings: Settings, set_name: str, problem: Problem) -> Cost:
    model = settings.cache / "model"
    flags: Words = [*problem.flags(), "--json", "-o", model]
    words: Words = [settings.talweg / "talweg", "train", problem.data.path, *flags]
    embedded = [run_job(lambda: talweg.run_json(words)) for _ in range(REPEATS)]
    model.unlink()
    first: dict[int, list[Job]] = {1: [], 2: []}
    later: dict[int, list[Job]] = {1: [], 2: []}
    for workers in [*first] * REPEATS:
        with new_cluster(settings.talweg, settings.cache) as cluster:
            cluster.add_workers(workers, "--data-root", problem.data.path.parent)
            first[workers].append(job_on(cluster, problem))
            later[workers].append(job_on(cluster, problem))
    return Cost(
        set_name,
        quickest(embedded),
        {workers: quickest(jobs) for workers, jobs in first.items()},
        {workers: quickest(jobs) for workers, jobs in later.items()},
    )


def cost_table(costs: Iterable[Cost]) -> str:
    def row(cost: Cost, name: str, job: Job, alone: Job | None = None) -> list[str]:
        return [
            cost.set_name,
            name,
            *map(report.seconds, (job.wall_seconds, job.solve_seconds, job.cpu_seconds)),
            report.times(job.wall_seconds / cost.embedded.wall_seconds),
            report.times(alone.wall_seconds / job.wall_seconds if alone else None),
        ]

    rows = []
    for cost in costs:
        rows.append(row(cost, "Embedded", cost.embedded))
        for name, jobs in (("first job", cost.first), ("cached", cost.later)):
            rows.append(row(cost, f"1 worker, {name}", jobs[1]))
            rows.append(row(cost, f"2 workers, {name}", jobs[2], alone=jobs[1]))
    header = ["Set", "Run", "File to model, s", "Solve, s", "CPU, s", "Of embedded", "Speed-up"]
    return report.table(f"The cluster's cost: the best of {REPEATS}", header, rows)


def small_problem(settings: Settings, set_name: str) -> Problem:
    rows = data.load(settings, set_name, share=NETWORK_SHARE)
    return Problem(rows, "logistic", l2=1 / rows.rows)


def shape(job: Job) -> str:
    return f"{job.summary['rows']:,} rows and {job.summary['features']:,} features"


def share_of_whole(job: Job, workers: int) -> str:
    """The bytes, over those of a whole point to each worker and a whole gradient back."""
    whole = 16 * job.summary["features"] * workers * job.summary["rounds"]
    return f"{job.summary['bytes'] / whole:.0%}"


@dataclass(frozen=True)
class Trip:
    workers: int
    jobs: list[Job]  # For each of DELAYS_MS.
    carried_bytes: int


def measure_network(settings: Settings, set_name: str) -> list[Trip]:
    """Each worker has one shard."""
    problem = small_problem(settings, set_name)
    trips = []
    for workers in NETWORK_WORKERS:
        jobs, carried = [], []
        for delay in DELAYS_MS:
            log(f"  {workers} workers, {delay} ms")
            with (
                network.delayed(delay) as wire,
                new_cluster(settings.talweg, settings.cache, wire.sites) as cluster,
            ):
                cluster.add_workers(workers, "--data-root", problem.data.path.parent)
                before = wire.carried_bytes()
                jobs.append(job_on(cluster, problem, "--shards", str(workers)))
                carried.append(wire.carried_bytes() - before)
        trips.append(Trip(workers, jobs, carried[0]))
    return trips


def network_table(trips: Sequence[Trip]) -> str:
    header = ["Workers", "Rounds", "MB", "MB by the kernel", "Of whole vectors"]
    header += [f"Solve at {delay} ms, s" for delay in DELAYS_MS]
    rows = (
        [
            str(trip.workers),
            str(trip.jobs[0].summary["rounds"]),
            f"{trip.jobs[0].summary['bytes'] / 1e6:.0f}",
            f"{trip.carried_bytes / 1e6:.0f}",
            share_of_whole(trip.jobs[0], trip.workers),
            *(report.seconds(job.solve_seconds) for job in trip.jobs),
        ]
        for trip in trips
    )
    title = f"To the certificate on {shape(trips[0].jobs[0])}, with a relay's delay each way"
    return report.table(title, header, rows)


@dataclass(frozen=True)
class Crowd:
    job: Job
    connected: int
    worked: int
    server_cpu_seconds: float
    server_megabytes: float


def measure_crowd(settings: Settings, set_name: str) -> Crowd:
    problem = small_problem(settings, set_name)
    with new_cluster(settings.talweg, settings.cache) as cluster:
        cluster.add_workers(CROWD, "--data-root", problem.data.path.parent)
        joined = {worker["worker"] for worker in cluster.must("workers")}
        before = cpu_seconds(cluster.server)
        job = job_on(cluster, problem, "--shards", str(CROWD))
        spent = cpu_seconds(cluster.server) - before
        # One that had lost its link would be back under another number.
        stayed = [worker for worker in cluster.must("workers") if worker["worker"] in joined]
        worked = sum(worker["busy_seconds"] > 0 for worker in stayed)
        return Crowd(job, len(stayed), worked, spent, cluster.resident_megabytes())


def crowd_table(crowd: Crowd) -> str:
    summary = crowd.job.summary
    cells = {
        "Stayed connected": str(crowd.connected),
        "Worked on shards": str(crowd.worked),
        "Rounds": str(summary["rounds"]),
        "MB": f"{summary['bytes'] / 1e6:.0f}",
        "Of whole vectors": share_of_whole(crowd.job, CROWD),
        "Solve, s": report.seconds(crowd.job.solve_seconds),
        "Server's CPU, s": report.seconds(crowd.server_cpu_seconds),
        "Server's memory after, MB": f"{crowd.server_megabytes:.0f}",
    }
    return report.table(f"{CROWD} workers on {shape(crowd.job)}", [*cells], [[*cells.values()]])
