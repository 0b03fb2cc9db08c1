"""Likely personal or business: a recipe on top of a study, scored by stated assumptions."""
