"""The clustering methods behind one registry, each with an assigner that labels new rows."""

from kinfold.methods.assigner import NOISE, Assigner
from kinfold.methods.clustering import Clustering, SizeLimits
from kinfold.methods.dendrogram import Dendrogram
from kinfold.methods.ensemble import Ensemble, Vote, assigner_from_data
from kinfold.methods.registry import METHODS, Method, check_request, fit_method, refit

__all__ = [
    "METHODS",
    "NOISE",
    "Assigner",
    "Clustering",
    "Dendrogram",
    "Ensemble",
    "Method",
    "SizeLimits",
    "Vote",
    "assigner_from_data",
    "check_request",
    "fit_method",
    "refit",
]
