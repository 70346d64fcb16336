"""Many workers, killed one after another. They are forked, which saves starting Python and loading the kernels."""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from stream_od.engine import compile_kernels
from tests.kafka.faults import run_with
from tests.kafka.rig import wait_until

FORKS_OF_A_PARENT = 25
"""Forks share their parent's seed for hashes, so a new parent would show any output that depends on that."""
MEAN_SECONDS_TO_LIVE = 0.5


def kill_in_turn(folder, lives):
    """Each life is a config file, and the fault that ends it or else None for a random moment. Returns the logs."""
    logs = [folder / f"killed-{number}.log" for number in range(len(lives))]
    for start in range(0, len(lives), FORKS_OF_A_PARENT):
        some = slice(start, start + FORKS_OF_A_PARENT)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as parent:
            parent.submit(_fork_each, lives[some], logs[some]).result()
    return [log.read_text() for log in logs]


def _fork_each(lives, logs):
    compile_kernels()
    for module in "service", "first_run.trial", "kafka.worker.supervisor", "web.live.server":
        import_module(f"stream_od.{module}")
    for (config, fault), log in zip(lives, logs, strict=True):
        try:
            _live_and_die(config, fault, log)
        except AssertionError as error:
            raise AssertionError(f"{log.name}, with fault {fault}: {error}\n{log.read_text()}") from None


def _live_and_die(config, fault, log):
    log.touch()
    worker = multiprocessing.get_context("fork").Process(target=_work, args=(config, fault, log))
    worker.start()
    try:
        if fault:
            wait_until(lambda: not worker.is_alive())
        else:
            # Its first partition is back, and the other may still be restoring.
            wait_until(lambda: "]: " in log.read_text() or not worker.is_alive())
            time.sleep(random.expovariate(1 / MEAN_SECONDS_TO_LIVE))
    finally:
        worker.kill()
        worker.join()
    assert worker.exitcode == -signal.SIGKILL, "the worker had ended by itself"


def _work(config, fault, log):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(log, os.O_WRONLY), 2)
    run_with(["trace-verdicts", *([fault] if fault else [])], ["run", "--config", str(config)])
