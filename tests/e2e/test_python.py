"""The Python client, and the example in Ruby."""

import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import writers
from harness import ROOT, somkit, stored_files, until
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def client(serve):
    return serve().client


def test_frame_gives_the_model_that_its_file_does(cli, client, frame):
    frame.iloc[::8, 1] = np.nan
    frame = frame.assign(
        row=range(len(frame)),
        count=(frame.index % 4).astype("Int64"),
        when=pd.Timestamp("2020-01-01"),
    ).set_axis(frame.index * 2)
    cli("train som - --label kind --name m --map 5x4 --toroid --radius 2:1", frame)
    som = somkit.SOM(map=(5, 4), toroid=True, radius=(2, 1), client=client).fit(frame, "kind")
    assert som.model_.codebook().equals(cli.codebook("m"))
    answers = som.project(frame)
    assert answers.index.equals(frame.index)
    np.testing.assert_allclose(answers, cli.table("project m -", frame), 1e-6)
    assert som.predict(frame).tolist() == cli.table("classify m -", frame).label.tolist()


@pytest.mark.parametrize(
    "labels", [[7, -1, 2**60 + 1], [0.5, 1.0, 2.0], [True, False, True], ["007", "b", "7"]]
)
def test_predictions_have_the_labels_type(client, labels):
    rows = np.arange(90)[:, None] % 3 * [9.0, 5.0] + np.random.default_rng(0).normal(size=(90, 2))
    y = np.array(labels * 30)
    model = somkit.LVQ(client=client).fit(rows, y)
    assert model.predict(rows).tolist() == y.tolist() and (
        model.predict(rows).dtype == y.dtype or y.dtype.kind == "U"
    )
    assert model.predict([[np.nan, np.nan]]).tolist() == [None]


def test_estimators_work_in_a_pipeline_and_a_search(client):
    frame = writers.blobs(300, 8)
    rows = writers.numbers(frame)
    pipeline = make_pipeline(StandardScaler(), somkit.PCA(client=client), somkit.LVQ(client=client))
    search = GridSearchCV(pipeline, {"pca__dims": [2, 3]}, cv=2, error_score="raise").fit(
        rows, frame.kind
    )
    assert search.best_score_ > 0.98
    assert (pickle.loads(pickle.dumps(search)).predict(rows) == frame.kind).all()
    for kind in (somkit.SOM, somkit.WSOM, somkit.MDS, somkit.Autoencoder, somkit.Sammon):
        assert kind(client=client).fit_transform(rows).shape == (300, 2)
    clusterer = somkit.Clusterer(client=client)
    assert pd.crosstab(clusterer.fit_predict(rows), frame.kind).max().tolist() == [100] * 3
    assert (clusterer.predict(rows) == clusterer.labels_).all()


def test_studies_and_reports(client, frame, home):
    result = client.run(frame, label="kind", compare={"dims": [1]})
    assert result.table.method.tolist() == ["pca", "afn", "sammon", "mds", "som", "all"]
    assert result._repr_html_().startswith("<iframe") and "<script" not in result._repr_html_()
    model = somkit.LVQ(client=client).fit(frame, "kind").model_
    assert model.evaluate(frame).summary["accuracy"] == model.summary["accuracy"]
    assert '"measured"' in model.report(frame)
    assert len(stored_files(home)) == 3


def test_errors_carry_the_servers_message(client, frame, home):
    for options, code, words in [
        ({"columns": ["nope"]}, "INVALID_ARGUMENT", '"nope"'),
        ({"after": "nope"}, "NOT_FOUND", "no model nope"),
        ({"lattice": "round"}, "INVALID_ARGUMENT", "hex, rect"),
    ]:
        with pytest.raises(somkit.Error, match=words) as raised:
            somkit.SOM(client=client, **options).fit(frame)
        assert raised.value.code == code
    assert stored_files(home) == []
    assert b"secret" not in pickle.dumps(somkit.Client("127.0.0.1:1", token="secret"))


def test_private_server_shows_progress_cancels_on_ctrl_c_and_ends(cli, frame, home):
    script = "import pandas, somkit; rows = pandas.read_csv('rows.csv'); somkit.SOM(name='m', progress=False).fit(rows); somkit.SOM(map=(40, 40), epochs=10**6).fit(rows)"
    process = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    shown = b""
    while b"training" not in shown:
        shown += (part := process.stderr.read1())
        assert part, shown
    server = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()[0]
    process.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
    assert [job["state"] for job in cli.json("jobs list")["jobs"]] == [
        "JOB_STATE_CANCELLED",
        "JOB_STATE_SUCCEEDED",
    ]
    until(lambda: subprocess.run(["ps", "-p", server], capture_output=True).returncode)


def test_ruby_example_trains_and_classifies(serve, tmp_path):
    protos = list((ROOT / "proto").rglob("*.proto"))
    subprocess.check_call(
        [
            "protoc",
            f"-I{ROOT}/proto",
            "--ruby_out=.",
            "--grpc_out=.",
            "--plugin=protoc-gen-grpc=/usr/bin/grpc_ruby_plugin",
            *protos,
        ]
    )
    output = subprocess.check_output(
        ["ruby", "-I.", ROOT / "client/ruby/example.rb", serve().address], text=True
    )
    assert output == "sizes@1 says small, large\n"
