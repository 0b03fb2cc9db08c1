"""Read and encode a mixed CSV file: kinfold against pandas with skrub's TableVectorizer.

    python benchmarks/encoding.py [--rows 1000000 10000000] [--peer-python PYTHON] [--peer-rows 1000000]

Each run is a process of its own, so times include imports and peak memory is that process's alone.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from printing import header, row
from processes import run

PROGRAMS = {
    "kinfold": """
import sys
from kinfold.table.plan import PlanOptions
from kinfold.table.planner import fit_encoding
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions
print(fit_encoding(read_table(sys.argv[1]), ReadOptions(), PlanOptions())[1].matrix.shape[1])
""",
    "pandas + skrub": """
import sys
import pandas, skrub
print(skrub.TableVectorizer().fit_transform(pandas.read_csv(sys.argv[1])).shape[1])
""",
}


def write_table(path, n_rows, text):
    """Five numbers, three categories and a timestamp, with blanks; and, with `text`, an id and a note."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)

    def pick(levels):
        return pl.Series(list(levels)).gather(rng.integers(len(levels), size=n_rows))

    frame = pl.DataFrame(
        {
            "amount": rng.lognormal(3, 1, n_rows).round(2),
            "age": rng.integers(18, 90, n_rows),
            "score": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows).round(4)),
            "visits": rng.poisson(4, n_rows),
            "balance": rng.normal(1000, 400, n_rows).round(2),
            "region": pick(["north", "south", "east", "west"]),
            "channel": pick(["web", "shop", "phone", None]),
            "plan": pick([f"plan {letter}" for letter in "ABCDEFGHIJKL"]),
            "placed": (1_600_000_000_000 + 1000 * rng.integers(10**8, size=n_rows)).astype("datetime64[ms]"),
        }
    ).fill_nan(None)
    if text:
        words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnoprstu"), (400, 6))]
        notes = [" ".join(rng.choice(words, 4)) for _ in range(5000)]
        frame = frame.with_columns(note=pick(notes), order_id=pl.int_range(n_rows))
    frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with pandas and skrub")
    parser.add_argument("--peer-rows", type=int, default=1_000_000, help="the most rows to give the peer")
    arguments = parser.parse_args()

    header("rows", "text", "program", "seconds", "peak MB", "features")
    for n_rows in arguments.rows:
        for text in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                path = str(Path(folder) / "table.csv")
                # Written by a child, because a process inherits its parent's peak memory.
                writer = f"from encoding import write_table; write_table{path, n_rows, text}"
                run("-c", writer, PYTHONPATH=str(Path(__file__).parent))
                for name, program in PROGRAMS.items():
                    if name != "kinfold" and n_rows > arguments.peer_rows:
                        continue
                    python = sys.executable if name == "kinfold" else arguments.peer_python
                    used = run("-c", program, path, python=python)
                    cells = f"{used.seconds:.2f}", f"{used.megabytes:,.0f}", used.output.strip()
                    row(f"{n_rows:,}", "yes" if text else "no", name, *cells)


if __name__ == "__main__":
    main()
