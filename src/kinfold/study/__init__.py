"""The pipeline, its results and the saved model."""
