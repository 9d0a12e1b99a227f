"""Sharing jobs among the cores. Machine code holds no GIL, so threads are enough."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


class _Abandoned(Exception):
    pass


def core_count() -> int:
    return os.process_cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(core_count(), thread_name_prefix="loopwright")


def share(
    job: Callable[[int, Callable[[float], None]], None], count: int, workers: int, done: Callable[[int], None]
) -> None:
    """Do jobs 0 to `count`. Each gets a function to call now and then, which ends it if the rest have been given up.

    The calling thread works too, so that it sees Ctrl-C, and so that a job can itself share jobs.
    """
    numbers, given_up = iter(range(count)), False

    def check(time: float) -> None:
        if given_up:
            raise _Abandoned

    def work(report: Callable[[int], None]) -> None:
        for number in numbers:
            check(0)
            job(number, check)
            report(number)

    helpers = [_pool(os.getpid()).submit(work, lambda number: None) for _ in range(min(workers, count) - 1)]
    try:
        work(done)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        given_up = True
