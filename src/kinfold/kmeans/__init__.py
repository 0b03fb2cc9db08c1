"""k-means, k-medians and spherical k-means, written once for every back end. The rows' metric picks which."""

from kinfold.kmeans.lloyd import Fit, refine
from kinfold.kmeans.searching import quick_fit, search
from kinfold.kmeans.sweeping import sweep

__all__ = ["Fit", "quick_fit", "refine", "search", "sweep"]
