"""Each option, under each command and method, changes the result or is refused by name."""

import json
import re
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
import xlsxwriter

import kinfold
from kinfold.cli.commands import app
from kinfold.study.options import CLUSTERING, METHODS, OPTIONS, flag

# For each option: its value, and any other options that both runs need for it to matter.
CASES = {
    "k": ("4", {}),
    "select": ("davies-bouldin", {"k": "2..4"}),
    "method": ("kmedians", {}),
    "min_size": ("44", {}),
    "max_size": ("46", {}),
    "consensus": (True, {}),
    "previous": ("model.kinfold", {}),
    "seed": ("7", {}),
    "use": ("amount", {}),
    "ignore": ("category", {}),
    "type": ("visits=category", {}),
    "weight": ("amount=5", {}),
    "scale": ("minmax", {}),
    "truth": ("category", {}),
    "describe": ("category", {}),
    "row_weight": ("visits", {}),
    "country": ("GB", {}),
    "word_vectors": ("vectors.txt", {}),
    "text_model": ("sentences", {}),
    "join": ("staff.csv", {"on": "employee", "join": "other-staff.csv"}),
    "on": ("category", {"on": "employee", "join": "staff.csv"}),
    "per": ("employee", {}),
    "sheet": ("later", {"table": "book.xlsx"}),
    "encoding": ("cp1251", {}),
    "decimal": (",", {"missing": "1250"}),
    "date_order": ("mdy", {}),
    "missing": ("hotel", {}),
    "label": ("category:hotel=Lodging", {}),
    "no_sample_rows": (True, {}),
    "date": ("booked", {"date": "date", "table": "twice.csv"}),
    "time": ("clock", {"time": "hour", "table": "twice.csv"}),
    "amount": ("visits", {}),
    "category": ("employee", {}),
    "text": ("remark", {"text": "note", "table": "twice.csv"}),
    "employee": ("remark", {"table": "twice.csv"}),
    "with_employee": (True, {}),
    "assumptions": ("own.toml", {}),
    "json": (True, {}),
}
# These need a card or a cluster, or write no result, and have tests of their own.
ELSEWHERE = {"device", "scheduler", "out", "print_assumptions"}
# The refusals that the manual states. Under `assign` the model, fitted with neither, says why.
CENTERED_ONLY = {"min_size", "max_size", "row_weight"}
REFUSED = {
    "gmm": CENTERED_ONLY,
    "ward": CENTERED_ONLY,
    "hdbscan": {*CENTERED_ONLY, "k", "select", "consensus"},
}
UNLIKE_THE_MODEL = {"join", "on", "per"}

TAKEN = {
    name: [each.opts[0].lstrip("-").replace("-", "_") for each in command.params if each.opts[0][0] == "-"]
    for name, command in typer.main.get_command(app).commands.items()
}
FUNCTIONS = {"fit": kinfold.fit, "compare": kinfold.compare, "expenses": kinfold.review_expenses}


def runs():
    """Options of the clustering meet every method. Those that act before or after it take them in turn."""
    for command, names in TAKEN.items():
        for turn, name in enumerate(name for name in names if name in CASES):
            methods = [None]
            if command in ("fit", "compare") and name != "method":
                is_close = OPTIONS[name].metadata["group"] == CLUSTERING or name == "row_weight"
                if is_close or command == "fit":
                    methods = METHODS if is_close and command == "fit" else [METHODS[turn % len(METHODS)]]
            yield from ((command, name, method) for method in methods)


class Sentences:
    """Stands in for a sentence model, which would have to be fetched."""

    dimensions, fingerprint = 8, "stand-in"

    def __init__(self, name):
        pass

    def vectors(self, texts):
        return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=8) for text in texts])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("options"), np.random.default_rng(0), 90
    group = (rng.random(rows) < 0.3).astype(int)
    words = np.array([f"{word}{end}" for word in ("lunch", "train", "paper", "room") for end in "abcdefgh"])

    def days():
        return [f"{rng.integers(1, 13):02}.{rng.integers(1, 13):02}.2024" for _ in range(rows)]

    def texts():
        return [" ".join(rng.choice(words[each * 16 :][:16], 6)) for each in group]

    def hours():
        return [f"{rng.integers(24):02}:30" for _ in range(rows)]

    ledger = pl.DataFrame(
        {
            "date": days(),
            "employee": [f"Person {each}" for each in rng.integers(0, 30, rows)],
            "amount": [f"{each:.3f}" for each in rng.lognormal(2 + 1.5 * group, 0.4)],
            "visits": rng.poisson(4 + 6 * group) + 1,
            "category": np.array(["café", "hotel", "taxi"])[group + (rng.random(rows) < 0.4)],
            "note": texts(),
            "société": "Acme",
        }
    )
    ledger[0, "date"], ledger[0, "amount"] = "25.01.2024", "1.250"  # so that `inspect` counts a difference
    ledger.write_csv(folder / "ledger.csv")
    more = {"booked": days(), "remark": texts(), "hour": hours(), "clock": hours()}
    ledger.hstack(pl.DataFrame(more)).write_csv(folder / "twice.csv")
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        ledger.write_excel(book, "all")
        ledger.tail(60).write_excel(book, "later")
    for name in ("staff.csv", "other-staff.csv"):
        staff = ledger.select("employee", "category").unique("employee", maintain_order=True)
        staff.with_columns(pl.Series(name[:5], rng.integers(20, 60, staff.height))).write_csv(folder / name)
    vectors = (f"{word} {' '.join(map(str, rng.normal(size=5)))}\n" for word in words)
    (folder / "vectors.txt").write_text("".join(vectors))
    (folder / "own.toml").write_text('[days]\ncountry = "GB"\n')
    kinfold.fit(folder / "ledger.csv", k=3).model.save(folder / "model.kinfold")
    return folder


@pytest.fixture
def run(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("kinfold.table.features.text.sentence_model", Sentences)

    def run(command, options, ok=True):
        """All that the command gives, but for where it only repeats its options."""
        options = dict(options)
        words = [*["model.kinfold"] * (command == "assign"), options.pop("table", "ledger.csv")]
        for name, value in options.items():
            words += [flag(name)] if value is True else [flag(name), value]
        out = {"inspect": [], "assign": ["--out", "new.csv"]}.get(command, ["--out", "out"])
        done = cli(command, *words, *out, ok=ok)
        if not ok or command == "inspect":
            return done.out if ok else done.error
        if command == "assign":
            return Path("new.csv").read_bytes()
        summary = json.loads(Path("out/summary.json").read_text())
        summary["notes"] = [note for note in summary["notes"] if "kinfold fit" not in note]
        summary["command"] = summary["seed"] = summary["warnings"] = None
        page = Path("out/report.html").read_text(encoding="utf-8")
        shown = page.count("Person "), len(re.findall("(?<!=)Lodging", page))
        return summary, Path("out/labels.csv").read_bytes(), shown

    return run


@pytest.fixture(scope="module")
def known():
    """Results without the option under test, which many cases share."""
    return {}


def settings(command, name, method):
    """The options of the run without the option, and of the run with it."""
    value, others = CASES[name]
    fixed = {"method": method} if method else {}
    if command in ("fit", "compare") and method != "hdbscan":
        fixed["k"] = "2"  # for speed
    if command == "compare":
        fixed = {"method": "kmeans", "scale": "auto"} | fixed
    return fixed | others, fixed | others | {name: value}


def test_every_option_of_every_command_has_a_case():
    assert {name for names in TAKEN.values() for name in names} - ELSEWHERE == set(CASES)
    assert set(TAKEN["fit"]) >= set(OPTIONS)


@pytest.mark.parametrize(("command", "name", "method"), list(runs()))
def test_an_option_takes_effect_or_is_refused_before_reading(run, known, command, name, method):
    without, given = settings(command, name, method)
    if name in REFUSED.get(method, ()):
        assert f"--method {method}" in run(command, given | {"table": "absent.csv"}, ok=False)
    elif command == "assign" and name in UNLIKE_THE_MODEL:
        assert "fitted without --" in run(command, given, ok=False)
    else:
        key = (command, *without.items())
        if key not in known:
            known[key] = run(command, without)
        assert run(command, given) != known[key]


@pytest.mark.parametrize("command", [*FUNCTIONS, "assign"])
def test_python_takes_the_options_of_the_command_and_no_others(folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    function = FUNCTIONS.get(command) or kinfold.load("model.kinfold").assign
    for name in set(CASES) - {"json"}:
        with pytest.raises(kinfold.InputError) as refusal:
            function("absent.csv", **{name: CASES[name][0]})
        assert ("There is no option" in str(refusal.value)) == (name not in TAKEN[command]), name
