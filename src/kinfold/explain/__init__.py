"""An account of each cluster, from the original rows in their own units."""
