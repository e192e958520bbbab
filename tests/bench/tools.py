"""Timing and printing."""

import functools
import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager

import numpy as np
from workloads import FOLDER, ROOT

BIN = ROOT / "build/bin"
CORES = len(os.sched_getaffinity(0))
# Work that has taken this long is not repeated.
ENOUGH_SECONDS = 8


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best(work, runs=3):
    """The least time of several runs; one run if it is long."""
    first = timed(work)[0]
    return min([first, *(timed(work)[0] for _ in range(runs - 1 if first < ENOUGH_SECONDS else 0))])


def run(line, program="somkit", **options):
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run([BIN / program, *str(line).split()], stderr=subprocess.PIPE, **options)
    assert result.returncode == 0, f"{line}: {result.stderr}"
    return result.stdout


def job(line, runs=3):
    """The summary of the quickest of several runs, with the whole command's time as `whole`."""
    summaries = []
    for _ in range(runs):
        seconds, text = timed(lambda: run(f"{line} --json"))
        summaries.append(json.loads(text) | {"whole": seconds})
        if sum(summary["whole"] for summary in summaries) > ENOUGH_SECONDS:
            break
    return min(summaries, key=lambda summary: summary["train_seconds"]) | {
        "whole": min(summary["whole"] for summary in summaries)
    }


def peak_megabytes(line):
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run(
            ["/usr/bin/time", "-f%M", "-o", file.name, BIN / "somkit", *line.split()],
            check=True,
            capture_output=True,
        )
        return int(file.read()) * 1024 / 1e6


def saved(name, rows):
    """Saves an array or a frame, and returns the file."""
    path = FOLDER / (f"{name}.npy" if isinstance(rows, np.ndarray) else f"{name}.csv")
    np.save(path, rows) if isinstance(rows, np.ndarray) else rows.to_csv(path, index=False)
    return path


def r_seconds(setup, work, after=""):
    script = f"{setup}; cat(system.time(result <- {work})[['elapsed']]); {after}"
    return float(subprocess.check_output(["Rscript", "-e", script]))


@functools.cache
def product_rate():
    """The best float32 matrix-product rate of these cores, in operations a second."""
    matrix = np.ones((4096, 4096), np.float32)
    rate = 2 * 4096**3 / best(lambda: matrix @ matrix, 6)
    time.sleep(0.5)  # Its threads spin for a while.
    return rate


def floor(rows, units):
    return 2 * rows.size * units / product_rate()


@contextmanager
def server():
    process = subprocess.Popen(
        [BIN / "somkit-server", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True
    )
    try:
        yield process.stderr.readline().split('"')[1]
    finally:
        process.terminate()
        process.communicate()


def table(title, head, rows):
    print(f"\n{title}\n\n| {head} |\n{'|---' * (head.count('|') + 1)}|", flush=True)
    for row in rows:
        print(
            "| "
            + " | ".join(
                f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell)
                for cell in row
            )
            + " |",
            flush=True,
        )
