"""Classifiers."""

from pathlib import Path

import numpy as np
import pytest
import writers
from harness import r_table
from sklearn import metrics


@pytest.fixture
def split(request, cli):
    """Training rows, test rows, and the prototypes and accuracy that go with them."""
    if request.param == "letter":
        rows = request.getfixturevalue("letter").rename(columns={"lettr": "class"})
        return rows[:16_000], rows[16_000:], 520, 0.965
    file, count, accuracy = {
        "texture": ("texture.dat", 55, 0.995),
        "waveform": ("waveform5000.arff", 15, 0.845),
    }[request.param]
    rows = cli.table(f"read {request.getfixturevalue('data')}/tables/{file}").rename(
        columns={"f41": "class"}
    )
    return rows[::2], rows[1::2], count, accuracy


@pytest.mark.parametrize("split", ["texture", "waveform", "letter"], indirect=True)
def test_default_variant_is_accurate_and_its_confidence_is_honest(cli, split):
    train, test, count, least = split
    for options in (f"--prototypes {count}", ""):
        cli(f"train lvq - --label class --name m {options}", train)
        answers = cli.table("classify m - --keep class", test)
        accuracy = (answers.label == answers["class"]).mean()
        assert accuracy >= least
        assert answers.confidence.mean() == pytest.approx(accuracy, abs=0.06)


def test_one_prototype_per_class_does_not_diverge(cli, letter):
    cli("train lvq - --label lettr --name m --prototypes 26", letter[:16_000])
    assert cli.json("evaluate m -", letter[16_000:])["accuracy"] >= 0.6


@pytest.mark.parametrize("variant", ["lvq1", "olvq1", "lvq2", "lvq3"])
def test_classic_variant_matches_r(cli, letter, variant):
    """Both go on from the same prototypes for ten passes, in orders of their own."""
    values = writers.numbers(letter)
    rows = ((values - values.mean()) / values.std()).assign(kind=letter.lettr)
    rows.to_csv("rows.csv", index=False)
    cli(
        "train lvq - --label kind --name start --variant lvq1 --epochs 1 --prototypes 260 --scale none",
        rows[:16_000],
    )
    Path("start.cod").write_bytes(cli("models export start --format cod"))
    cli(f"train lvq - --label kind --name m --variant {variant} --init start", rows[:16_000])
    theirs = r_table(f"""library(class); set.seed(1); rows <- read.csv('rows.csv', stringsAsFactors=TRUE)
        start <- read.table(text=grep('^#', readLines('start.cod'), invert=TRUE, value=TRUE)[-1], stringsAsFactors=TRUE)
        own <- 1:16000; x <- as.matrix(rows[1:16])
        fit <- {variant}(x[own,], rows$kind[own], list(x=as.matrix(start[1:16]), cl=start$V17), niter=160000)
        write.csv(data.frame(accuracy=mean(lvqtest(fit, x[-own,]) == rows$kind[-own])))""")
    assert cli.json("evaluate m -", rows[16_000:])["accuracy"] == pytest.approx(
        theirs.accuracy[0], abs=0.02
    )


def test_evaluate_agrees_with_scikit_learn(cli):
    cli("train lvq - --label class --name m", cli("generate waveform"))
    rows = cli("generate waveform --seed 2")
    answers = cli.table("classify m - --keep class", rows)
    result = cli.json("evaluate m -", rows)["result"]
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        answers["class"], answers.label
    )
    assert [row["precision"] for row in result] == pytest.approx(precision)
    assert [row["recall"] for row in result] == pytest.approx(recall)
    assert [
        [row[f"as {other['class']}"] for other in result] for row in result
    ] == metrics.confusion_matrix(answers["class"], answers.label).tolist()


def test_starts_from_a_map_copes_with_gaps_and_learns_relevance(cli):
    rows = writers.blobs(600)
    rows["noise"] = np.random.default_rng(1).normal(size=600)
    rows.iloc[::5, 0] = np.nan
    rows.loc[::11, "kind"] = None
    cli("train som - --label kind --name map --map 4x3", rows)
    summary = cli.json("train lvq - --label kind --name m --init map", rows)
    assert summary["accuracy"] > 0.98
    assert summary["summary"]["relevance"][-1]["name"] == "noise"
    answers = cli.table("project m - --impute", rows)
    assert {"c1", "c2", "novelty"} < set(answers) and answers.x0.notna().all()


def test_labels_and_kept_cells_stay_as_written(cli):
    text = "id,x,code\n" + "".join(
        f"90071992547409{i:02}3,{i % 2 * 9 + i / 99},{['007', '7.50'][i % 2]}\n" for i in range(20)
    )
    cli("train lvq - --label code --name m", text)
    lines = cli("classify m - --keep id", text).decode().splitlines()
    assert [line.rpartition(",")[0] for line in lines[1:3]] == [
        "90071992547409003,007",
        "90071992547409013,7.50",
    ]
