"""Time and peak memory of every command and public call, over sizes and kinds of table.

    python benchmarks/wide.py [--rows 200 20000 2000000] [--only REGEX] [--cpu]

`--only` is searched for in "call on table". A command is timed as a whole process. A Python call is timed
alone, once its input and its kernels are loaded. Memory is the peak of the whole process in both cases.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from printing import header, row
from processes import run

HERE = Path(__file__).parent
NUMBERS = ("5 numbers", "40 numbers")
NARROW = ("5 numbers", "5 categories", "1 text")
EVERY = (*NUMBERS, "5 categories", "40 categories", "1 text", "5 texts")
ONE, LEDGER = NUMBERS[:1], ("ledger",)

# The calls that every user makes meet every table. The rest share their reading and encoding, and meet fewer.
COMMANDS = {
    "fit TABLE": EVERY,
    "assign MODEL TABLE --out out.csv": EVERY,
    "inspect TABLE": (*NARROW, "40 numbers"),
    "compare TABLE": ("5 numbers", "5 categories"),
    "expenses TABLE": LEDGER,
    "rename MODEL 0=First": ONE,
    "fit TABLE --method kmedians": ONE,
    "fit TABLE --method spherical": ONE,
    "fit TABLE --method gmm": ONE,
    "fit TABLE --method ward": ONE,
    "fit TABLE --method hdbscan": ONE,
    "fit TABLE --consensus": ONE,
    "fit TABLE -k 4 --min-size FIFTH": ONE,
    "fit TABLE --previous MODEL": ONE,
    "fit TABLE --per customer": LEDGER,
    "fit TABLE --join customers.csv --on customer": LEDGER,
}
# What a call may name, made before the clock starts.
GIVEN = {
    "frame": "polars.read_ipc('table.arrow').head(rows)",
    "X": "polars.read_ipc('table.arrow').head(rows).fill_null(0).to_numpy(order='c')",
    "model": "load('fitted/model.kinfold')",
    "study": "fit(polars.read_ipc('table.arrow').head(rows))",
    "kmeans": "KMeans(8, random_state=0).fit(X[:20_000])",
    "labels": "(X[:, 0] > numpy.median(X[:, 0])).astype(int)",
}
CALLS = {
    "fit(frame)": ONE,
    "compare(frame)": ONE,
    "review_expenses(frame)": LEDGER,
    "study.save('saved')": ONE,
    "study.figures": ONE,
    "load('fitted/model.kinfold')": ONE,
    "model.assign(frame)": ONE,
    "TableEncoder().fit_transform(frame)": NARROW,
    "KMeans(8, random_state=0).fit(X)": NUMBERS,
    "MiniBatchKMeans(8, random_state=0).fit(X)": NUMBERS,
    "KMedians(8, random_state=0).fit(X)": NUMBERS,
    "SphericalKMeans(8, random_state=0).fit(X)": NUMBERS,
    "kmeans.predict(X)": NUMBERS,
    "kmeans.transform(X)": NUMBERS,
    "silhouette_score(X, labels, sample_size=20_000)": NUMBERS,
    "silhouette_samples(X[:100_000], labels[:100_000])": ONE,
}
TIMED = """
import logging, time, warnings, numpy, polars, kinfold
from kinfold import {names}
logging.basicConfig(level="INFO")
warnings.simplefilter("ignore", kinfold.AssignWarning)
for rows in (200, {rows}):
    {given}
    began = time.{clock}()
    {call}
print(time.{clock}() - began)
"""


def run_compiled(*arguments):
    """Run again if kernels had to be compiled, which product.py times."""
    used = run(*arguments)
    return run(*arguments) if "Compiling" in used.notices else used


def fit_model():
    if not Path("fitted").exists():
        run("-m", "kinfold", "fit", "table.csv", "--out", "fitted")


def time_command(command, rows, cpu):
    if "MODEL" in command:
        fit_model()
    places = {"TABLE": "table.csv", "MODEL": "fitted/model.kinfold", "FIFTH": rows // 5}
    out = ("--out", "fitted") if command == "fit TABLE" else ()
    used = run_compiled("-m", "kinfold", *(places.get(word, word) for word in command.split()), *out)
    return used.cpu_seconds if cpu else used.seconds, used.megabytes


def time_call(call, rows, cpu):
    import kinfold

    words = set(re.findall(r"\w+", call))
    given = "; ".join(f"{name} = {value}" for name, value in GIVEN.items() if name in words)
    if "model" in words:
        fit_model()
    names = ", ".join(set(re.findall(r"\w+", f"{given} {call}")) & set(kinfold.__all__))
    clock = "process_time" if cpu else "perf_counter"
    used = run_compiled("-c", TIMED.format(names=names, rows=rows, given=given, call=call, clock=clock))
    return float(used.output), used.megabytes


def measure(shape, calls, rows, cpu):
    """One cell for each call, on one table."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(HERE / "wide_tables.py", shape, rows, folder)
        cells = []
        for call in calls:
            seconds, megabytes = (time_command if call in COMMANDS else time_call)(call, rows, cpu)
            cells.append(
                f"{seconds:.{4 if seconds < 0.01 else 2 if seconds < 10 else 1}f} / {megabytes:,.0f}"
            )
        os.chdir(HERE)
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 20_000, 2_000_000])
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, which a busy machine hardly changes")
    arguments = parser.parse_args()

    unit = "CPU s / MB" if arguments.cpu else "s / MB"
    header("table", "call", *(f"{rows:,} rows, {unit}" for rows in arguments.rows))
    for shape in (*EVERY, *LEDGER):
        calls = [
            call
            for call, shapes in (COMMANDS | CALLS).items()
            if shape in shapes and re.search(arguments.only, f"{call} on {shape}")
        ]
        if calls:
            columns = [measure(shape, calls, rows, arguments.cpu) for rows in arguments.rows]
            for call, *cells in zip(calls, *columns, strict=True):
                row(shape, f"`kinfold {call}`" if call in COMMANDS else f"`{call}`", *cells)


if __name__ == "__main__":
    main()
