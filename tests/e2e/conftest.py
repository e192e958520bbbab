import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import harness
import pytest
import writers


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test works in its own folder, with its own store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOMKIT_HOME", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def cli():
    return harness.Cli()


@pytest.fixture
def frame():
    """Three classes, also saved as rows.csv."""
    rows = writers.blobs()
    rows.to_csv("rows.csv", index=False)
    return rows


@pytest.fixture
def data():
    if not harness.DATA:
        pytest.skip("SOMKIT_TEST_DATA is not set")
    return Path(harness.DATA)


@pytest.fixture
def serve(home):
    servers = []

    def start(*arguments, **options):
        servers.append(harness.Server(home, *arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def letter():
    return harness.r_table(
        "data(LetterRecognition, package='mlbench'); write.csv(LetterRecognition, row.names=FALSE)"
    )


class Postgres:
    """A PostgreSQL server of the tests' own, which refuses to run as root."""

    def __init__(self, folder):
        self.folder = folder
        self.user = "postgres" if os.geteuid() == 0 else None
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.address = harness.free_address()
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "-D", folder, "-U", "somkit", "-A", "trust", "--no-sync")
        self.control("start", "-o", f"-h 127.0.0.1 -p {self.address.split(':')[1]} -k ''")

    def run(self, program, *arguments):
        subprocess.run(
            [self.programs / program, *arguments],
            user=self.user,
            cwd="/",
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def control(self, *arguments):
        self.run("pg_ctl", "-D", self.folder, "-l", f"{self.folder}/log", "-w", *arguments)

    def new_database(self):
        name = f"test{uuid.uuid4().hex}"
        self.run(
            "psql", f"postgresql://somkit@{self.address}/postgres", "-c", f"CREATE DATABASE {name}"
        )
        return f"postgresql://somkit@{self.address}/{name}"


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        yield server
        server.control("stop", "-m", "immediate")
