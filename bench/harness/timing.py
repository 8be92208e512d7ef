"""Times a peer in a forked child, which shares the rows in memory and can be killed at a cap.

The parent must never run OpenMP code itself: a child forked after that hangs.
"""

import multiprocessing
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")

SHORT_SECONDS = 3  # Runs under this are timed twice, for talweg and the peers alike.
UNTIMED_CAP = 120  # For the warm-up, and for fetching the result.


class OverCapError(Exception):
    """The child was killed at its cap."""


class ChildError(Exception):
    """The child raised an exception or died."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    value: Any


def timed(work: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    value = work()
    return Timed(time.perf_counter() - start, value)


def with_repeat(first: T, again: Callable[[], T], seconds: Callable[[T], float]) -> T:
    """`first`, or a second run if the first was short and the second is faster."""
    if seconds(first) >= SHORT_SECONDS:
        return first
    try:
        return min(first, again(), key=seconds)
    except OverCapError:
        return first


def best_timed(work: Callable[[], Any]) -> Timed:
    """Like `with_repeat`, but it drops the first value, so that the memory holds one at a time."""
    first = timed(work)
    seconds = first.seconds
    if seconds >= SHORT_SECONDS:
        return first
    del first
    second = timed(work)
    return Timed(min(seconds, second.seconds), second.value)


def in_child(
    work: Callable[[], Any],
    cap: float,
    warm_up: Callable[[], Any] = lambda: None,
    collect: Callable[[Any], Any] = lambda value: value,
) -> Timed:
    """Times `work` alone, and returns what `collect` makes of its result."""

    def child(pipe: Connection) -> None:
        warnings.simplefilter("ignore")
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            warm_up()
            pipe.send("started")
            result = timed(work)
            pipe.send(result.seconds)
            pipe.send(collect(result.value))
        except Exception as error:
            pipe.send(ChildError(f"{type(error).__name__}: {error}".partition("\n")[0]))

    def receive(within: float, late: Exception) -> Any:
        if not inbox.poll(within):
            raise late
        try:
            message = inbox.recv()
        except EOFError:
            raise ChildError("it crashed") from None
        if isinstance(message, ChildError):
            raise message
        return message

    context = multiprocessing.get_context("fork")
    inbox, outbox = context.Pipe(duplex=False)
    process = context.Process(target=child, args=(outbox,))
    process.start()
    outbox.close()
    try:
        receive(UNTIMED_CAP, ChildError("its warm-up hung"))
        seconds = receive(cap, OverCapError())
        return Timed(seconds, receive(UNTIMED_CAP, ChildError("it returned nothing")))
    finally:
        process.kill()
        process.join()
        inbox.close()
