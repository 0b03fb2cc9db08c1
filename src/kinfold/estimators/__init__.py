"""scikit-learn shells over the engine and the table encoder."""
