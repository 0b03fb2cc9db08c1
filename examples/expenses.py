"""Tell personal from business spending with no labels: why a split cannot, and what a stated score does.

    python examples/expenses.py training_data_example.csv employee.csv validation_data_example.csv \\
        glove.6B.50d.txt [FOLDER]

The tables are a small firm's ledger, its employees and its later expenses. The vectors may be any GloVe or
word2vec text file.
"""

import argparse
import warnings

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import kinfold

KEY, TEXT, AMOUNT = "employee id", "expense description", "pre-tax amount"


def textbook_matrix(ledger):
    """The amount from 0 to 1, dummies for day off, employee and role, and TF-IDF."""
    day = pl.col("date").str.to_date("%m/%d/%Y")
    amount = pl.col(AMOUNT).cast(pl.String).str.strip_chars().cast(pl.Float64)
    numbers = ledger.select(
        day_off=(day.dt.weekday() > 5) | ((day.dt.month() == 12) & (day.dt.day() >= 20)),
        amount=(amount - amount.min()) / (amount.max() - amount.min()),
    )
    words = (
        TfidfVectorizer(stop_words="english").fit_transform(ledger[TEXT] + " " + ledger["category"]).toarray()
    )
    return np.hstack(
        [numbers.hstack(ledger[KEY, "role"]).to_dummies(["day_off", KEY, "role"]).to_numpy(), words]
    )


def compare_splits(arguments, default):
    """The amount decides the default split, so each variant is also tried with it at half weight."""
    print("\nweight  text          employee  sizes   ARI with default, role  strongest column")
    for weight in (1, 0.5):
        for text, vectors in {"TF-IDF": None, "word vectors": arguments.vectors}.items():
            for with_employee in (False, True):
                study = kinfold.review_expenses(
                    arguments.ledger,
                    join=arguments.employees,
                    on=KEY,
                    weight={AMOUNT: weight},
                    word_vectors=vectors,
                    with_employee=with_employee,
                )
                sizes = "/".join(str(each["size"]) for each in study.summary["clusters"])
                strongest = max(study.summary["columns"], key=lambda each: each.get("influence", 0))
                same = study.table["personal_score"].equals(default.table["personal_score"])
                print(
                    f"{weight:<7} {text:13} {'with' if with_employee else 'without':9} {sizes:7} "
                    f"{adjusted_rand_score(default.labels, study.labels):16.2f} "
                    f"{adjusted_rand_score(study.table['role'], study.labels):5.2f}  "
                    f"{strongest['name']:20} scores {'unchanged' if same else 'changed'}"
                )


def main():
    parser = argparse.ArgumentParser(description="The expense study.")
    for name in ("ledger", "employees", "later", "vectors"):
        parser.add_argument(name, help="the path of the public file")
    parser.add_argument("folder", nargs="?", help="where to write the report")
    arguments = parser.parse_args()

    study = kinfold.review_expenses(arguments.ledger, join=arguments.employees, on=KEY)
    fit = kinfold.KMeans(2, random_state=0).fit(textbook_matrix(study.table))
    print(f"By the textbook, the split (sum of squares {fit.inertia_:.4f}) only tells who spent the money:")
    for cluster in range(2):
        print(
            f"  cluster {cluster}:",
            ", ".join(study.table["role"].filter(fit.labels_ == cluster).unique().sort()),
        )

    try:
        compare_splits(arguments, study)
    except kinfold.InputError as error:
        parser.error(str(error))

    with warnings.catch_warnings(action="ignore", category=kinfold.AssignWarning):  # they concern the split
        later = study.model.assign(arguments.later)
    scored = pl.concat(each.select("personal_score", "suggestion", TEXT) for each in (study.table, later))
    ranked = scored.sort("personal_score", descending=True, maintain_order=True)
    for title, rows in {"highest": ranked.head(5), "lowest": ranked.tail(5)}.items():
        print(f"\nThe {title} scores in both files:")
        for score, suggestion, text in rows.iter_rows():
            print(f"  {score:.2f}  {suggestion:15}  {text}")
    if arguments.folder:
        print(f"Open {study.save(arguments.folder) / 'report.html'}")


if __name__ == "__main__":
    main()
