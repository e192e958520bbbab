"""Who gets in, and what hostile requests can do."""

import json
import os
import re
import subprocess
import urllib.request

import grpc
import numpy as np
import pytest
from google.protobuf import text_format
from harness import SANITIZED, Cli, free_address, limited, somkit, stored_files, until

api = somkit.api
TOKENS = {"SOMKIT_TOKEN": "full-secret", "SOMKIT_READ_TOKEN": "read-secret"}


def outcome(client, method, text=""):
    """The status code and message of any call, given its request as text."""
    request = text_format.Parse(text, api.request_for(method))
    shape = api.METHODS[method][1]
    fields = (
        {}
        if shape.client_streaming
        else {field.name: value for field, value in request.ListFields()}
    )
    try:
        answer = (client.stream if shape.server_streaming else client.call)(
            method, [request] if shape.client_streaming else None, **fields
        )
        list(answer if shape.server_streaming else [])
    except somkit.Error as error:
        return error.code, str(error)
    return "OK", ""


def test_every_call_checks_its_token(serve):
    server = serve("--log-level debug", TOKENS)
    for method in api.METHODS:
        none, wrong, read, full = (
            outcome(somkit.Client(server.address, token=token), method)[0]
            for token in (None, "full-secreT", "read-secret", "full-secret")
        )
        assert none == wrong == "UNAUTHENTICATED", method
        assert full in ("OK", "INVALID_ARGUMENT"), method
        assert read == (
            "PERMISSION_DENIED"
            if re.match("Upload|Create|Cancel|Delete|Restore|Import", method)
            else full
        ), method
    assert "SOMKIT_TOKEN" in server.cli.error("models list")
    Cli(SOMKIT_SERVER=server.address, SOMKIT_TOKEN="read-secret")("models list")
    assert "secre" not in server.log


@pytest.mark.parametrize(
    "flags, environment, words",
    [
        ("--listen 0.0.0.0:0", {}, "needs a token"),
        ("--listen 0.0.0.0:0 --no-tls", {}, "needs a token"),
        ("--listen 0.0.0.0:0", TOKENS, "needs TLS"),
        ("--database postgresql://me:hunter2@127.0.0.1:1/x", {}, "SOMKIT_DATABASE"),
    ],
)
def test_unsafe_setting_is_refused(flags, environment, words):
    result = subprocess.run(
        ["somkit-server", *flags.split()],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=20,
    )
    assert result.returncode == 2 and words in result.stderr and "hunter2" not in result.stderr


def test_tls_with_client_certificates_and_plain_health_checks(serve, frame):
    for name in ("server", "client", "stranger"):
        subprocess.run(
            f"openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} -addext subjectAltName=IP:127.0.0.1".split(),
            check=True,
            capture_output=True,
        )
    probes = free_address()
    server = serve(
        f"--tls-cert server.pem --tls-key server.key --tls-client-ca client.pem --health-listen {probes}"
    )
    server.cli(
        "train som rows.csv --name m --tls-ca server.pem --client-cert client.pem --client-key client.key"
    )
    for flags in (
        "",
        "--tls-ca server.pem",
        "--tls-ca server.pem --client-cert stranger.pem --client-key stranger.key",
        "--tls-ca stranger.pem --client-cert client.pem --client-key client.key",
    ):
        assert "cannot reach" in server.cli.error(f"models list {flags}")
    client = somkit.Client(
        server.address, tls_ca="server.pem", client_cert="client.pem", client_key="client.key"
    )
    assert len(client.model("m").project(frame)) == len(frame)
    assert Cli()(f"health --server {probes}") == b"ready\n"
    assert outcome(somkit.Client(probes), "ListModels")[0] == "UNIMPLEMENTED"


def test_store_is_private(cli, frame, home):
    cli("train som rows.csv", umask=0)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [home, *home.rglob("*")])


TABLES = [
    "dense { width: -1 doubles: 1 }",
    "dense { width: 2000000000 }",
    "dense { width: 3 doubles: [1, 2] }",
    "dense { doubles: [1, 2, 3] floats: [1, 2, 3] }",
    "dense { width: 3 names: 'a' doubles: [1, 2, 3] }",
    "columns { name: 'x0' doubles: 1 } columns { name: 'x1' doubles: [1, 2] }",
    "dense { doubles: [1, 2, 3] } lines: [1, 2]",
    "",
]
SPECS = [
    "som { radius { start: nan } }",
    "som { mode: MODE_ONLINE rate { end: inf } }",
    "som { map: [2147483647, 2147483647, 2147483647, 2147483647] }",
    "som { map: [-1] }",
    "som { lattice: 9 }",
    "som {} data { asinh: nan }",
    "som {} epochs: -1",
    "som {} threads: 2000000000",
    "som {} workers: 2000000000",
    "som {} model_name: '../up'",
    "lvq { rate: nan } data { label: 'kind' }",
    "lvq { prototypes: 2000000000 } data { label: 'kind' }",
    "afn { hidden: 2000000000 }",
    "pca { dims: -5 }",
    "compare { folds: 2000000000 } data { label: 'kind' }",
    "cluster { clusters: 2000000000 }",
    "stability { som {} runs: 2000000000 }",
    "",
]


def test_hostile_requests_are_refused_under_a_memory_cap(serve, frame, home):
    server = serve("--memory 600MiB", preexec_fn=None if SANITIZED else limited(DATA=1 << 30))
    server.cli("datasets upload rows.csv --name rows")
    server.cli("train som datasets/rows --label kind --name m")
    requests = [("CreateJob", f"spec {{ dataset: 'rows' {spec} }}") for spec in SPECS]
    requests += [("UploadDataset", f"rows {{ {table} }}") for table in TABLES]
    for method in ("Project", "Classify", "StreamProject", "StreamClassify"):
        requests += [
            (method, f"model: 'm' rows {{ {table} }}")
            for table in [*TABLES, "dense { doubles: [1, inf, 3] }", "dense { doubles: 1 }"]
        ]
        requests += [(method, "model: 'm' explain: -1 rows { dense { doubles: [1, 2, 3] } }")]
    for method in api.METHODS:
        first = api.request_for(method).DESCRIPTOR.fields[0]
        if first.type == first.TYPE_STRING:
            requests += [
                (method, f"{first.name}: '{name}'")
                for name in ("../m", "m@-1", "m" * 100_000, "m\\' OR 1=1")
            ]
        if method.startswith("List"):
            requests += [(method, "page_size: -1"), (method, "page_token: '%'")]
    requests += [
        ("ImportModel", "data: 'SOMKITM1\\377\\377\\377\\377'"),
        ("ExportModel", "model: 'm' format: 77"),
        ("ImportModel", "format: MODEL_FORMAT_COD data: '99999 rect 99999 99999 bubble'"),
    ]
    for method, text in requests:
        code, message = outcome(server.client, method, text)
        assert code in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED") and message, (
            method,
            text[:200],
            message,
        )
    assert len(stored_files(home)) == 2
    assert "--memory" in server.cli.error("train som datasets/rows --map 1000x1000")
    assert (
        outcome(
            server.client,
            "Project",
            "model: 'm' explain: 2000000000 rows { dense { doubles: [1, 2, 3] } }",
        )[0]
        == "OK"
    )


def test_each_limit_names_its_flag(serve, frame):
    server = serve(
        "--jobs 0 --max-queued 1 --max-columns 5",
        {"SOMKIT_MAX_VALUES": "1000", "SOMKIT_MAX_UNITS": "50"},
    )
    assert "--max-columns" in server.cli.error("datasets upload -", frame.assign(a=1, b=2))
    assert "--max-values" in server.cli.error("datasets upload rows.csv rows.csv rows.csv")
    assert "--max-units" in server.cli.error("train som rows.csv --map 51")
    server.cli("train som rows.csv --detach")
    assert "--max-queued" in server.cli.error("train som rows.csv --detach")
    with pytest.raises(somkit.Error, match="larger than max"):
        serve("--max-message 1kB").client.upload(frame)


def test_deadline_stops_the_work(serve):
    metrics = free_address()
    server = serve(f"--metrics-listen {metrics}")
    rows = np.random.default_rng(0).normal(size=(100_000, 64)).astype(np.float32)
    server.client.run(
        rows[:50], model_name="m", epochs=1, som={"map": [300, 300], "distance": "manhattan"}
    )
    request = api.request_for(
        "Project", model="m", rows={"dense": {"width": 64, "floats": rows.ravel().tolist()}}
    )
    with pytest.raises(grpc.RpcError):
        api.stub(grpc.insecure_channel(server.address), "Project")(request, timeout=1.5)
    until(
        lambda: re.search(
            'somkit_calls_total{code="CANCELLED",method="Project"} 1',
            urllib.request.urlopen(f"http://{metrics}/metrics").read().decode(),
        )
    )


def test_logs_metrics_and_reflection(serve, frame):
    metrics = free_address()
    server = serve(f"--log-format json --metrics-listen {metrics}")
    server.cli("train som rows.csv --name m")
    until(lambda: "succeeded" in server.log)
    events = {json.loads(line)["message"] for line in server.log.splitlines()}
    assert events == {"listening", "job queued", "job started", "job succeeded"}
    assert (
        'somkit_job_events_total{event="succeeded",kind="som"} 1'
        in urllib.request.urlopen(f"http://{metrics}/metrics").read().decode()
    )
    reflect = grpc.insecure_channel(server.address).stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    services = next(reflect(iter([b"\x3a\x00"])))  # list_services
    assert b"somkit.v1.InferenceService" in services and b"grpc.health.v1.Health" in services
