"""Spark MLlib's logistic regression on the same cores, until it is within 1e-4 of the optimum.

Starting the JVM is not timed, and neither is finding how many iterations it needs.
"""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import report, talweg
from .generators import MissingSourceError
from .ladder import TARGET
from .problem import Problem
from .scaling import Cost
from .settings import Settings, log
from .timing import timed

VERSION = "4.0.1"
CAP_SECONDS = 40


@dataclass(frozen=True)
class Result:
    set_name: str
    load_seconds: float
    # If it did not get there, the time of its longest fit that fell short.
    solve_seconds: float
    arrived: bool


def start(settings: Settings) -> Any:
    """PySpark is large, so it is installed only when it is needed."""
    if shutil.which("java") is None:
        raise MissingSourceError("it needs Java 17")
    folder = settings.cache / f"pyspark-{VERSION}"
    if not folder.exists():
        install = ["pip", "install", "--quiet", f"pyspark=={VERSION}", "--target", str(folder)]
        subprocess.run([sys.executable, "-m", *install], stdout=sys.stderr, check=True)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    sys.path.append(str(folder))
    from pyspark.sql import SparkSession

    options = {
        "spark.master": f"local[{settings.threads}]",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.config(map=options).getOrCreate()


def load(session: Any, problem: Problem) -> Any:
    reader = session.read.format("libsvm").option("numFeatures", problem.data.width)
    rows = reader.load(str(problem.data.path))
    rows = rows.withColumn("label", (rows.label > 0).cast("double")).cache()
    rows.count()
    return rows


def fit(rows: Any, problem: Problem, iterations: int, cap: float) -> tuple[Any, float]:
    """The model, or None if it took longer than `cap`; and the seconds."""
    from pyspark.ml.classification import LogisticRegression

    estimator = LogisticRegression(
        regParam=problem.l2, fitIntercept=False, standardization=False, tol=0, maxIter=iterations
    )
    late, over = threading.Event(), threading.Event()

    def watch() -> None:
        over.wait(cap)
        while not over.wait(0.05):  # Between two of its jobs there is nothing to cancel.
            late.set()
            rows.sparkSession.sparkContext.cancelAllJobs()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        run = timed(lambda: estimator.fit(rows))
    except Exception:
        if not late.is_set():
            raise
        return None, cap
    finally:
        over.set()
        watcher.join()
    return run.value, run.seconds


def solve(rows: Any, problem: Problem, target: float, cap: float) -> tuple[float, bool]:
    short_seconds = 0.0
    for iterations in (15, 45, 135, 405):
        log(f"  up to {iterations} iterations")
        model, seconds = fit(rows, problem, iterations, cap)
        if model is None:
            break
        near = [value <= target for value in model.summary.objectiveHistory]
        if any(near):
            model, seconds = fit(rows, problem, near.index(True), cap)
            if model is not None and problem.objective(model.coefficients.toArray()) <= target:
                return seconds, True
            break
        short_seconds = seconds
    return short_seconds, False


def measure(settings: Settings, set_name: str, problem: Problem) -> Result:
    target = talweg.train(settings, problem, "--tol", "1e-6").objective * (1 + TARGET)
    session = start(settings)
    try:
        session.range(1_000_000).cache().count()  # Its first query loads most of its classes.
        rows = timed(lambda: load(session, problem))
        outcome = solve(rows.value, problem, target, settings.cap or CAP_SECONDS)
    finally:
        session.stop()
    return Result(set_name, rows.seconds, *outcome)


def table(results: Iterable[Result], costs: Iterable[Cost]) -> str:
    ours = {cost.set_name: cost.first[2] for cost in costs}
    rows = []
    for result in results:
        over = "" if result.arrived else "Over "
        job = ours.get(result.set_name)
        whole = result.load_seconds + result.solve_seconds
        row = [result.set_name, over + report.seconds(whole)]
        row += [over + report.times(whole / job.wall_seconds) if job else ""]
        row += [over + report.seconds(result.solve_seconds)]
        row += [over + report.times(result.solve_seconds / job.solve_seconds) if job else ""]
        rows.append(row)
    header = ["Set", "File to model, s", "talweg's lead", "Solve alone, s", "talweg's lead"]
    return report.table(f"Spark MLlib {VERSION}, against the first job of 2 workers", header, rows)
