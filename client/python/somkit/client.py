"""Jobs and stored models."""

import html
import io
import os
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import grpc
import pandas as pd
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from . import api, tables
from .api import Error
from .connection import File, connect, private_server
from .tables import Rows

_RESTART_PATIENCE = 60


class Client:
    """A server's services. Without an address or SOMKIT_SERVER, a private server is started.

    The token defaults to SOMKIT_TOKEN. TLS is used beyond this machine, or if a file for it is named; `tls` overrules that.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls_ca: File = None,
        client_cert: File = None,
        client_key: File = None,
        tls_name: str | None = None,
        tls: bool | None = None,
    ) -> None:
        self.address = address
        self._token = token
        self._tls = (tls_ca, client_cert, client_key, tls_name, tls)

    @cached_property
    def _channel(self) -> grpc.Channel:
        address = self.address or os.environ.get("SOMKIT_SERVER")
        if not address:
            return connect(private_server(), None, None, None, None, tls=False)
        authority, certificate, key, name, tls = self._tls
        setting = os.environ.get
        return connect(
            address,
            authority or setting("SOMKIT_TLS_CA"),
            certificate or setting("SOMKIT_CLIENT_CERT"),
            key or setting("SOMKIT_CLIENT_KEY"),
            name or setting("SOMKIT_TLS_NAME"),
            tls,
        )

    def __deepcopy__(self, memo: object) -> "Client":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no token."""
        return {"address": self.address, "_token": None, "_tls": self._tls}

    def _start(self, method: str, requests: Iterable[Any] | None, fields: Mapping[str, Any]) -> Any:
        token = (self._token or os.environ.get("SOMKIT_TOKEN", "")).strip()
        stub = api.stub(self._channel, method)
        start = stub if api.METHODS[method][1].server_streaming else stub.future
        return start(
            api.request_for(method, **fields) if requests is None else iter(requests),
            metadata=[("authorization", f"Bearer {token}")] if token else [],
        )

    def call(self, method: str, requests: Iterable[Any] | None = None, /, **fields: Any) -> Any:
        """Any call with one response, as in call("GetJob", id=...)."""
        future = self._start(method, requests, fields)
        try:
            with api.translated_errors():
                return future.result()
        finally:
            future.cancel()

    def stream(
        self, method: str, requests: Iterable[Any] | None = None, /, **fields: Any
    ) -> Iterator[Any]:
        """Any call that streams its responses."""
        responses = self._start(method, requests, fields)
        try:
            with api.translated_errors():
                yield from responses
        finally:
            responses.cancel()

    def model(self, name: str) -> "Model":
        """A stored model. `name` follows the newest version, and `name@3` stays with that one."""
        self.call("GetModel", model=name)
        return Model(self, name)

    def upload(
        self,
        rows: Rows,
        name: str = "",
        *,
        temporary: bool = False,
        extra: Mapping[str, ArrayLike] = {},
    ) -> str:
        """Stores the rows as a dataset, and returns its id."""
        requests = (
            api.message("UploadDatasetRequest", id=name, temporary=temporary, rows=chunk)
            for chunk in tables.chunks(rows, extra)
        )
        return str(self.call("UploadDataset", requests).id)

    def run(
        self,
        rows: Rows | str,
        *,
        label: str | ArrayLike | None = None,
        weight: str | ArrayLike | None = None,
        progress: bool = True,
        **spec: Any,
    ) -> "Result":
        """Runs a job on rows or on a dataset's id. Ctrl-C cancels it.

        `spec` has the fields of JobSpec, as in run(rows, label="species", compare={"dims": [1, 2]}).
        `label` and `weight` are a column's name, or one value per row.
        """
        request = api.message("CreateJobRequest", request_id=str(uuid.uuid4()))
        api.set_options(request.spec, spec)
        extra = {}
        for role, given in (("label", label), ("weight", weight)):
            if isinstance(given, str):
                setattr(request.spec.data, role, given)
            elif given is not None:
                name = str(getattr(given, "name", None) or role)
                while name in getattr(rows, "columns", ()):
                    name += "_"
                extra[name] = given
                setattr(request.spec.data, role, name)
        request.spec.dataset = (
            rows if isinstance(rows, str) else self.upload(rows, temporary=True, extra=extra)
        )
        try:
            created = self.call("CreateJob", spec=request.spec, request_id=request.request_id)
        except Error:
            if not isinstance(rows, str):
                self._discard(request.spec.dataset)
            raise
        try:
            job = self._watch(created.id, progress)
        except KeyboardInterrupt:
            self.call("CancelJob", id=created.id)
            raise
        if job.error_code:
            raise Error(
                job.error,
                next(code.name for code in grpc.StatusCode if code.value[0] == job.error_code),
            )
        for note in job.summary.notes if progress else []:
            print(note, file=sys.stderr)
        table = tables.frame_of(self.stream("GetJobResult", id=job.id)) if job.has_result else None
        return Result(
            self,
            job.id,
            api.summary_of(job.summary),
            table,
            Model(self, job.model) if job.model else None,
        )

    def _watch(self, job_id: str, progress: bool) -> Any:
        heard = time.monotonic()
        with tqdm(disable=not progress, delay=1, leave=False, unit="step") as bar:
            while True:
                try:
                    for job in self.stream("WatchJob", id=job_id):
                        heard = time.monotonic()
                        bar.set_description(job.progress.phase, refresh=False)
                        bar.total = job.progress.total or None
                        bar.update(job.progress.step - bar.n)
                    return job
                except Error as error:
                    if error.code != "UNAVAILABLE" or time.monotonic() - heard > _RESTART_PATIENCE:
                        raise
                    time.sleep(0.25)

    def _discard(self, dataset: str) -> None:
        with suppress(Error):
            self.call("DeleteDataset", id=dataset)

    def _download(self, method: str, **fields: Any) -> bytes:
        return b"".join(chunk.data for chunk in self.stream(method, **fields))


class Report(str):
    """An HTML page, which a notebook shows in a frame of its own."""

    def _repr_html_(self) -> str:
        return f'<iframe sandbox="allow-scripts allow-downloads" style="width: 100%; height: 760px; border: 0" srcdoc="{html.escape(self)}"></iframe>'


@dataclass(frozen=True)
class Model:
    """A stored model, which answers for raw rows."""

    client: Client
    name: str

    @property
    def summary(self) -> dict[str, Any]:
        return api.summary_of(self.client.call("GetModel", model=self.name).summary)

    def project(
        self, rows: Rows, *, keep: Sequence[str] = (), impute: bool = False, explain: int = 0
    ) -> pd.DataFrame:
        """unit, c1..cd, distance, novelty and cluster, as far as the model has them."""
        return self._predict("Project", rows, keep=keep, impute=impute, explain=explain)

    def classify(self, rows: Rows, *, keep: Sequence[str] = ()) -> pd.DataFrame:
        """label, as text, and confidence."""
        return self._predict("Classify", rows, keep=keep)

    def evaluate(self, rows: Rows, label: str | ArrayLike | None = None) -> "Result":
        return self.client.run(rows, label=label, model=self.name, evaluate={})

    def codebook(self) -> pd.DataFrame:
        """One row per unit, in the data's own units."""
        return pd.read_csv(
            io.BytesIO(
                self.client._download("ExportModel", model=self.name, format="MODEL_FORMAT_CSV")
            ),
            float_precision="round_trip",
        )

    def report(self, rows: Rows | None = None) -> Report:
        dataset = "" if rows is None else self.client.upload(rows, temporary=True)
        try:
            return Report(
                self.client._download("RenderReport", model=self.name, dataset=dataset).decode()
            )
        finally:
            if dataset:
                self.client._discard(dataset)

    def _predict(self, method: str, rows: Rows, **options: Any) -> pd.DataFrame:
        requests = (
            api.message("PredictRequest", model=self.name, rows=chunk, **options)
            for chunk in tables.chunks(rows)
        )
        answers = tables.frame_of(
            response.rows for response in self.client.stream(f"Stream{method}", requests)
        )
        return answers.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else answers

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


@dataclass(frozen=True)
class Result:
    """What a job made: a table if it is a study, and a model if it trains one."""

    client: Client
    job: str
    summary: dict[str, Any]
    table: pd.DataFrame | None
    model: Model | None

    def report(self) -> Report:
        return Report(self.client._download("RenderReport", job=self.job).decode())

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
