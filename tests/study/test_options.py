import shlex
from pathlib import Path

import pytest

from kinfold import InputError
from kinfold.study.options import ASSIGN_OPTIONS, METHODS, OPTIONS, SCALES, Options, flag


@pytest.mark.parametrize(
    ("given", "ends"),
    [(3, (3, 3)), ("3", (3, 3)), ("2..6", (2, 6)), ((2, 6), (2, 6)), (range(2, 7), (2, 6)), (1, (1, 1))],
)
def test_k_takes_a_number_or_a_range(given, ends):
    assert Options.parse({"k": given}).k == ends


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("k", bad) for bad in (0, "6..2", "2..", "two", 2.5, 10**6, (1, 2, 3), range(2, 9, 2))),
        ("seed", -1),
        ("method", "magic"),
        ("min_size", 0),
        ("type", "a=colour"),
        ("type", "a"),
        ("weight", "a=heavy"),
        ("weight", {"a": float("nan")}),
        ("label", "Region=Lisbon"),
        ("truth", ["a", "b"]),
        ("consensus", "no"),
    ],
)
def test_a_bad_value_is_refused_by_its_flag(name, value):
    with pytest.raises(InputError, match=flag(name)):
        Options.parse({name: value})


def test_an_unknown_option_suggests_the_near_one():
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        Options.parse({"weights": {"a": 2}})
    with pytest.raises(InputError, match="no option 'k'"):
        Options.parse({"k": 2}, ASSIGN_OPTIONS)


def test_python_values_and_command_line_text_agree():
    python = Options.parse({"use": "a", "weight": {"x=y": 2}, "label": {"R:1": {1: "Lisbon"}}})
    text = Options.parse({"use": ["a"], "weight": ["x=y=2"], "label": ["R:1:1=Lisbon"]})
    assert vars(python) == vars(text)
    assert python.weight == {"x=y": 2.0}


def test_the_command_quotes_what_a_shell_would_run():
    name = "it's $(here); `a` *"
    options = Options.parse({"k": "2..4", "ignore": [name, "b"], "consensus": True, "join": Path("o t.csv")})
    assert shlex.split(options.command("fit", "-t.csv")) == [
        *("kinfold", "fit", "./-t.csv", "-k", "2..4", "--consensus", "--seed", "0"),
        *("--ignore", name, "--ignore", "b", "--join", "o t.csv"),
    ]


def test_the_light_lists_of_choices_match_the_layers_that_serve_them():
    from kinfold import methods
    from kinfold.table import plan

    assert tuple(methods.METHODS) == METHODS
    assert plan.SCALES == SCALES


def test_the_manual_lists_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    assert [name for name in OPTIONS if f"`{flag(name)}" not in manual] == []
