"""Self-organizing maps, LVQ classifiers and reducers, trained and served by somkit."""

from .api import Error
from .client import Client, Model, Result
from .estimators import LVQ, MDS, PCA, SOM, WSOM, Autoencoder, Clusterer, Sammon

__all__ = [
    "LVQ",
    "MDS",
    "PCA",
    "SOM",
    "WSOM",
    "Autoencoder",
    "Client",
    "Clusterer",
    "Error",
    "Model",
    "Result",
    "Sammon",
]
