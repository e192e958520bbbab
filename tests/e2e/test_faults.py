"""Crashes, full disks, small memories, and many clients or replicas at once."""

import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import writers
from harness import LONG, SANITIZED, limited, somkit, stored_files, unsanitized, until

ROWS = writers.blobs(400)
SUCCEEDED = 3


def create(client, request_id="", **spec):
    return client.call(
        "CreateJob", spec={"dataset": "rows", "som": {}} | spec, request_id=request_id
    ).id


def finish(client, job):
    return list(client.stream("WatchJob", id=job))[-1]


def listed(client, kind, **fields):
    page = client.call(f"List{kind.title()}", **fields)
    return [
        *getattr(page, kind),
        *(
            listed(client, kind, **fields | {"page_token": page.next_page_token})
            if page.next_page_token
            else []
        ),
    ]


def test_killed_job_resumes_to_the_same_bits(serve):
    server = serve("--lease 0.5 --checkpoint 0.05")
    server.client.upload(ROWS, "rows")
    spec = {"epochs": 600 if SANITIZED else 6000, "som": {"map": [30, 30]}}
    job = create(server.client, model_name="resumed", **spec)
    server.await_epoch(job, spec["epochs"] // 5)
    until(lambda: any(file.suffix == ".checkpoint" for file in stored_files(server.home)))
    server.stop(signal.SIGKILL)
    server.start()
    finish(server.client, create(server.client, model_name="plain", **spec))
    assert finish(server.client, job).model == "resumed@1"
    assert server.cli("models export resumed") == server.cli("models export plain")


def test_kills_under_load_lose_nothing_acknowledged(serve):
    server = serve("--lease 0.3 --checkpoint 0.001")
    server.client.upload(ROWS, "rows")
    expected = server.client.run(ROWS, som={}, progress=False).model.project(ROWS)
    datasets, deleted, jobs, models = set(), set(), set(), set()

    def work(client):
        with suppress(somkit.Error):
            while True:
                datasets.add(client.upload(ROWS))
                spare = client.upload(ROWS)
                client.call("DeleteDataset", id=spare)
                deleted.add(spare)
                jobs.add(job := create(client, model_name="m"))
                models.add(finish(client, job).model)

    chance = random.Random(1)
    for turn in range(200 if LONG else 12):
        with ThreadPoolExecutor() as pool:
            workers = [pool.submit(work, server.client) for _ in range(3)]
            until(lambda least=turn // 2: len(models) >= least)
            time.sleep(chance.uniform(0, 0.3))
            server.stop(signal.SIGKILL)
        assert not any(worker.exception() for worker in workers)
        server.start()

    client = server.client
    present = {dataset.id for dataset in listed(client, "datasets")}
    assert datasets <= present and not deleted & present and len(models) > 3
    for dataset in present:
        assert sum(
            len(part.rows.columns[0].floats)
            for part in client.stream(
                "StreamProject", [somkit.api.request_for("Project", model="m", dataset=dataset)]
            )
        ) == len(ROWS)
    ended = [finish(client, job.id) for job in listed(client, "jobs")]
    assert jobs <= {job.id for job in ended}
    assert all(job.state == SUCCEEDED or "died 3 times" in job.error for job in ended)
    versions = {job.model for job in ended} - {""}
    assert (
        models - {""} <= versions and len(versions) == len(listed(client, "models", name="m")) + 1
    )
    assert all(client.model(version).project(ROWS).equals(expected) for version in versions)
    until(lambda: len(stored_files(server.home)) == len(present) + len(versions))


def test_many_clients_get_right_answers_in_steady_memory(serve):
    server = serve("--cache 8MiB")
    server.client.upload(ROWS, "rows")
    shapes = [[3, 2], [4, 4]]
    answers = [
        server.client.run("rows", model_name="m", som={"map": shape}, progress=False).model.project(
            ROWS
        )
        for shape in shapes
    ]
    done = threading.Event()

    def work(number):
        client, chance, name = somkit.Client(server.address), random.Random(number), f"own-{number}"
        for step in itertools.count():
            if done.is_set():
                return step
            which = chance.randrange(2)
            if (action := chance.randrange(8)) == 0:
                result = client.run(
                    ROWS, model_name=name, som={"map": shapes[which]}, progress=False
                )
                assert client.model(name).project(ROWS).equals(answers[which])
                client.call("DeleteModel", model=name)
                client.call("DeleteJob", id=result.job)
            elif action == 1:
                job = create(client, epochs=1_000_000)
                client.call("CancelJob", id=job)
                client.call("DeleteJob", id=job)
            elif action == 2:
                client.call("DeleteDataset", id=client.upload(ROWS))
            elif action == 3:
                client.call(
                    "DeleteModel",
                    model=client.run(
                        "rows", model_name="m", som={"map": shapes[which]}, progress=False
                    ).model.name,
                )
            else:
                answer = client.model("m").project(ROWS)
                assert any(answer.equals(one) for one in answers)

    with ThreadPoolExecutor(64) as pool:
        workers = [pool.submit(work, number) for number in range(64)]
        memory = []
        for _ in range(10):
            time.sleep(60 if LONG else 1)
            memory.append(server.memory())
        done.set()
    print(
        "steps", sum(worker.result() for worker in workers), "MB", [size >> 20 for size in memory]
    )
    assert SANITIZED or max(memory[5:]) < max(memory[:5]) + (25 << 20)
    assert len(stored_files(server.home)) == 3


def test_full_disk_fails_the_one_job(serve, frame):
    server = serve(preexec_fn=limited(FSIZE=2 << 20))
    assert "large" in server.cli.error("train som rows.csv --map 500x400 --epochs 1")
    assert "large" in server.cli.error("datasets upload -", writers.npy(np.ones((500_000, 2))))
    server.cli("train som rows.csv")
    assert len(stored_files(server.home)) == 1


@unsanitized
def test_table_of_four_times_the_memory_trains_to_the_same_model(cli):
    cap = 160 << 20
    rows = np.lib.format.open_memmap("big.npy", "w+", np.float32, (4 * cap // (4 * 32), 32))
    for seed, part in enumerate(np.array_split(rows, 64)):
        part[:] = np.random.default_rng(seed).random(part.shape, np.float32)
    rows.flush()
    for name, options in (("free", {}), ("capped", {"preexec_fn": limited(DATA=cap)})):
        cli(f"train som big.npy --name {name} --map 6x6 --epochs 3 --threads 2", **options)
    assert cli("models export capped") == cli("models export free")
    cli("datasets upload big.npy --name big", preexec_fn=limited(DATA=cap))
    assert (
        cli("project capped datasets/big --threads 2", preexec_fn=limited(DATA=cap)).count(b"\n")
        == len(rows) + 1
    )


def test_every_job_has_one_result_while_replicas_and_the_database_fail(serve, postgres):
    settings = {"SOMKIT_DATABASE": postgres.new_database()}
    replicas = [serve("--lease 1 --checkpoint 0.1", settings) for _ in range(3)]
    watcher = serve("--jobs 0", settings).client
    watcher.upload(ROWS, "rows")
    jobs = [
        create(
            replicas[i % 3].client,
            model_name=f"m{i}",
            epochs=30 if SANITIZED else 600,
            som={"map": [20, 20]},
        )
        for i in range(200)
    ]

    def watch(job):
        while True:
            with suppress(somkit.Error):
                return finish(watcher, job)
            time.sleep(0.1)

    with ThreadPoolExecutor(4) as pool:
        watched = pool.map(watch, jobs)
        for turn in range(2):
            replicas[turn].stop(signal.SIGKILL)
            replicas[turn].start()
            replicas[2 - turn].process.send_signal(signal.SIGSTOP)
            time.sleep(2.5)
            replicas[2 - turn].process.send_signal(signal.SIGCONT)
            time.sleep(0.3)
            postgres.control("restart", "-m", "immediate")
        ended = list(watched)
    assert [(job.model, job.error) for job in ended] == [(f"m{i}@1", "") for i in range(200)]
    assert [model.version for model in listed(watcher, "models")] == [1] * 200
    assert "requeued" in "".join(replica.log for replica in replicas)
    assert len({watcher._download("ExportModel", model=f"m{i}") for i in range(200)}) == 1
