"""Scores, the choice of k, stability and the verdict."""
