"""Estimators for scikit-learn. Each parameter is the option of the same name in docs/api.md, and None leaves its default."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .client import Client, Model, Report, Result
from .tables import Rows

Fitted = TypeVar("Fitted", bound="Estimator")
Schedule = tuple[float, float] | float | None
_DEFAULT_CLIENT = Client()


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(TransformerMixin, BaseEstimator):
    """After `fit`, `model_` is the stored version and `summary_` has its figures."""

    task: ClassVar[str]
    name: str | None = None
    columns: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    scale: str | None = None
    missing: Sequence[str | float] | None = None
    asinh: float | None = None
    epochs: int | None = None
    seed: int | None = None
    threads: int | None = None
    after: str | None = None
    progress: bool = True
    client: Client | None = None

    def _own_options(self) -> dict[str, Any]:
        common = {field.name for field in fields(Estimator)}
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name not in common
        }

    def _spec(self) -> dict[str, Any]:
        return {self.task: self._own_options()}

    def fit(
        self: Fitted,
        X: Rows,
        y: str | ArrayLike | None = None,
        sample_weight: str | ArrayLike | None = None,
    ) -> Fitted:
        """`y` and `sample_weight` hold one value per row, or name a column of `X`."""
        labels = pd.Series(
            [] if y is None else np.ravel(pd.DataFrame(X)[y] if isinstance(y, str) else y),
            dtype=object if y is None else None,
        )
        self.classes_ = np.unique(labels.dropna().infer_objects())
        data = {
            name: getattr(self, name)
            for name in ("columns", "exclude", "scale", "missing", "asinh")
        }
        result = (self.client or _DEFAULT_CLIENT).run(
            X,
            label=y,
            weight=sample_weight,
            progress=self.progress,
            data=data,
            model_name=self.name,
            after_model=self.after,
            epochs=self.epochs,
            seed=self.seed,
            threads=self.threads,
            **self._spec(),
        )
        self._keep(result)
        return self

    def _keep(self, result: Result) -> None:
        assert result.model is not None
        self.model_: Model = result.model
        self.summary_ = result.summary

    def project(self, X: Rows, **options: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self.model_.project(X, **options)

    def transform(self, X: Rows) -> NDArray[Any]:
        """The coordinates c1..cd."""
        return np.asarray(self.project(X).filter(regex=r"^c\d+$"))

    def report(self, X: Rows | None = None) -> Report:
        check_is_fitted(self, "model_")
        return self.model_.report(X)

    def _labels(self, X: Rows) -> NDArray[Any]:
        """The classes as `fit` was given them; None for a row with no value."""
        check_is_fitted(self, "model_")
        codes, texts = pd.factorize(self.model_.classify(X)["label"])
        if self.classes_.dtype.kind in "biuf":
            classes = np.asarray(pd.to_numeric(texts)).astype(self.classes_.dtype)
        else:
            by_text = {str(one): one for one in self.classes_}
            classes = np.array([by_text[text] for text in texts], self.classes_.dtype)
        return np.asarray(
            (np.append(classes, np.array([None])) if (codes < 0).any() else classes)[codes]
        )

    def _groups(self, X: Rows) -> NDArray[Any]:
        """Each row's cluster or, without clusters, its unit; -1 for a row with no value."""
        answers = self.project(X)
        return np.asarray(answers["cluster" if "cluster" in answers else "unit"].fillna(-1), int)


@dataclass(kw_only=True, repr=False, eq=False)
class SOM(Estimator):
    """A self-organizing map. `init` may also name a model to continue from."""

    task = "som"
    map: Sequence[int] | int | None = None
    lattice: str | None = None
    toroid: bool = False
    radius: Schedule = None
    mode: str | None = None
    rate: Schedule = None
    neighborhood: str | None = None
    distance: str | None = None
    init: str | None = None
    clusters: int | str | None = None
    workers: int | None = None

    def _spec(self) -> dict[str, Any]:
        som = self._own_options() | {"clusters": 0 if self.clusters == "auto" else self.clusters}
        model = None if self.init in ("pca", "sample", "random") else som.pop("init")
        return {"workers": som.pop("workers"), "init_model": model, "som": som}

    def predict(self, X: Rows) -> NDArray[Any]:
        """Labels if `fit` had them, else clusters if asked for, else units."""
        check_is_fitted(self, "model_")
        return self._labels(X) if len(self.classes_) else self._groups(X)


@dataclass(kw_only=True, repr=False, eq=False)
class WSOM(SOM):
    """A map that learns a weight for each feature."""

    variant: str | None = None

    def _spec(self) -> dict[str, Any]:
        spec = super()._spec()
        som = spec.pop("som")
        return spec | {"wsom": {"variant": som.pop("variant"), "som": som}}


@dataclass(kw_only=True, repr=False, eq=False)
class LVQ(ClassifierMixin, Estimator):
    """A classifier of labelled prototypes. `init` names a labelled model to start from."""

    variant: str | None = None
    prototypes: int | None = None
    rate: float | None = None
    window: float | None = None
    epsilon: float | None = None
    init: str | None = None

    def _spec(self) -> dict[str, Any]:
        lvq = self._own_options()
        return {"init_model": lvq.pop("init"), "lvq": lvq}

    def predict(self, X: Rows) -> NDArray[Any]:
        return self._labels(X)


@dataclass(kw_only=True, repr=False, eq=False)
class Clusterer(ClusterMixin, Estimator):
    """Automatic clustering. After `fit`, `labels_` has each row's cluster."""

    task = "cluster"
    clusters: int | None = None

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        assert result.table is not None
        self.labels_ = np.asarray(result.table["cluster"].fillna(-1), int)

    def predict(self, X: Rows) -> NDArray[Any]:
        return self._groups(X)


@dataclass(kw_only=True, repr=False, eq=False)
class PCA(Estimator):
    """Principal components."""

    task = "pca"
    dims: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class MDS(Estimator):
    """Stochastic multidimensional scaling."""

    task = "mds"
    dims: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Autoencoder(Estimator):
    """An auto-associative network."""

    task = "afn"
    dims: int | None = None
    hidden: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Sammon(Autoencoder):
    """A network trained on Sammon's stress."""

    task = "sammon"
