"""Calls to a server, and every model kind through each interface."""

import json
import subprocess

import numpy as np
import pandas as pd
import somkit
from maps import floor_of, train
from tools import CORES, best, job, run, saved, server, table, timed
from workloads import WORKLOADS, path_of


def serving():
    def rows(address):
        def calls(model, mode=""):
            return json.loads(run(f"{address} {model} {path_of(model)} {mode}", "serve_bench"))

        for workload in (WORKLOADS[0], WORKLOADS[1], WORKLOADS[4]):
            train(workload, runs=1)
        idle = min((calls("waveform") for _ in range(3)), key=lambda times: times["p99"])
        yield (
            "One-row `Project`, median",
            f"{1e6 * idle['median']:.0f} µs",
            "an empty call",
            idle["median"] / idle["empty"],
            "at most 1.25",
        )
        client = somkit.Client(address)
        dataset = client.upload(np.load(path_of("noise")))
        jobs = [
            client.call("CreateJob", spec={"dataset": dataset, "epochs": 10**6, "som": {}}).id
            for _ in range(CORES)
        ]
        busy = min(calls("waveform")["p99"] for _ in range(3))
        for one in jobs:
            client.call("CancelJob", id=one)
        yield (
            "The same while jobs fill every core, 99th percentile",
            f"{1e6 * busy:.0f} µs",
            "the idle server",
            busy / idle["p99"],
            "at most 3",
        )
        for workload, target in ((WORKLOADS[0], 4), (WORKLOADS[1], 1.2)):
            bulk = calls(workload.name, "bulk")
            yield (
                f"`Project` in process, {workload.name}: speed",
                f"{bulk['library']:.3f} s",
                "the floor",
                floor_of(workload) / bulk["library"],
                f"at least {target}",
            )
            yield (
                "The same over a stream: speed",
                f"{bulk['stream']:.3f} s",
                "in process",
                bulk["library"] / bulk["stream"],
                "at least 0.6",
            )
        small = saved(
            "small", pd.DataFrame(np.random.default_rng(0).random((150, 4))).add_prefix("x")
        )
        job(f"train som {small} --name small", 1)
        local = best(lambda: run(f"project small {small}"), 30)
        yield (
            "Local `somkit project`, 150 rows",
            f"{1e3 * local:.0f} ms",
            "a one-call gRPC program",
            local / best(lambda: run(address, "serve_bench"), 30),
            "at most 4",
        )
        patches = np.load(path_of("patches"))
        model = somkit.SOM(map=(32, 32), scale="none", progress=False)
        seconds, inner = min(
            (timed(lambda: model.fit(patches))[0], model.summary_["train_seconds"])
            for _ in range(3)
        )
        yield (
            "Python's `fit`, patches",
            f"{seconds:.2f} s",
            "its `train_seconds`",
            seconds / inner,
            "at most 1.5",
        )

    with server() as address:
        table("Serving.", "Work | Time | Against | Ratio | Target", rows(address))


def mixed_frame(kind, rows):
    random = np.random.default_rng(rows)
    width, classes = {"wide": (400, 6), "many classes": (24, 200)}.get(kind, (24, 6))
    labels = random.integers(classes, size=rows)
    values = random.normal(0, 2, (classes, width))[labels] + random.normal(
        size=(rows, 5)
    ) @ random.normal(size=(5, width))
    frame = pd.DataFrame((values + random.normal(size=values.shape)).round(3)).add_prefix("x")
    if kind == "gaps":
        frame = frame.mask(random.random(frame.shape) < 0.1)
    if kind == "categories":
        frame[["x0", "x1", "x2"]] = np.char.add(
            "c", random.integers(12, size=(rows, 3)).astype(str)
        )
    return frame.assign(kind=labels)


ESTIMATORS = {
    "train som": somkit.SOM,
    "train wsom": somkit.WSOM,
    "train lvq": somkit.LVQ,
    "train pca": somkit.PCA,
    "train afn": somkit.Autoencoder,
    "train sammon": somkit.Sammon,
    "train mds": somkit.MDS,
    "cluster": somkit.Clusterer,
}


def interfaces():
    def row(kind, count, address):
        frame = mixed_frame(kind, count)
        columns = list(frame)[:-1]
        path = saved("scratch", frame)
        for command, estimator in ESTIMATORS.items():
            line = f"{command} {path} --label kind --name m --columns {','.join(columns)}"
            model = estimator(columns=columns, progress=False)
            local = job(line, 1)
            training = (
                local["whole"],
                job(f"{line} --server {address}", 1)["whole"],
                timed(lambda model=model: model.fit(frame, "kind"))[0],
            )
            answering = [
                timed(
                    lambda where=where: run(f"project m {path} {where}", stdout=subprocess.DEVNULL)
                )[0]
                for where in ("", f"--server {address}")
            ]
            yield (
                kind,
                count,
                command,
                local["train_seconds"],
                *training,
                *answering,
                timed(lambda model=model: model.project(frame))[0],
            )

    cases = [
        ("tall", 150),
        *(
            (kind, count // (5 if kind == "wide" else 1))
            for kind in ("tall", "wide", "gaps", "categories", "many classes")
            for count in (10_000, 100_000)
        ),
    ]
    somkit.PCA().fit(np.eye(3))
    with server() as address:
        table(
            "Seconds through each interface.",
            "Input | Rows | Command | Job alone | Local | Server | Python | `project`: local | Server | Python",
            (cells for case in cases for cells in row(*case, address)),
        )
