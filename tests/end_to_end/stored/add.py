"""Store a model of each kind in the current format, with its labels: python -m tests.end_to_end.stored.add

Files that are already here stay as they are. They are the promise that old models keep their answers.
"""

from pathlib import Path

import numpy as np
import polars as pl

import kinfold
from kinfold.study.archive import FORMAT_VERSION
from tests.end_to_end.tables import customers

FOLDER = Path(__file__).parent
KINDS = {
    "kmeans": {"k": 5},
    "gmm": {"k": 3, "method": "gmm", "use": ["spend", "income"]},
    "hdbscan": {"method": "hdbscan", "use": ["spend", "visits"]},
    "sizes": {"k": 3, "max_size": 45},
    "expenses": {"date": "joined", "amount": "spend", "category": "region", "text": "note"},
    "ranks": {"k": 3, "use": ["spend", "returns"]},
    "consensus": {"k": 4, "consensus": True, "use": ["spend", "income", "region"]},
}


def rows():
    """Every kind of column."""
    rng = np.random.default_rng(0)
    words = ["late", "parcel", "refund", "broken", "thanks", "quick", "invoice", "missing", "gift", "size"]
    return customers(120).with_columns(
        joined=np.datetime64("2023-01-01") + rng.integers(0, 700, 120),
        note=pl.Series([" ".join(rng.choice(words, 5)) for _ in range(120)]),
        returns=pl.Series(["Never", "Rarely", "Sometimes", "Often"] * 30),
    )


if __name__ == "__main__":
    if not (table := FOLDER / "rows.csv").exists():
        rows().write_csv(table)
    for kind, options in KINDS.items():
        if not (path := FOLDER / f"v{FORMAT_VERSION}-{kind}.kinfold").exists():
            study = (kinfold.review_expenses if kind == "expenses" else kinfold.fit)(table, **options)
            study.model.save(path)
            path.with_suffix(".labels").write_text(" ".join(map(str, study.labels)) + "\n")
            if kind == "expenses":
                scores = study.table["personal_score"]
                path.with_suffix(".scores").write_text(" ".join(map(str, scores)) + "\n")
