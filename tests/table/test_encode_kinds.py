import numpy as np
import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.plan import PlanOptions
from tests.table.encoding_helpers import TOPICS, fit, plans

N = 300
RNG = np.random.default_rng(0)
WORDS = ["".join(letters) for letters in RNG.choice(list("abcdefghijklmnop"), (2 * N, 6))]
NOISE = RNG.normal(size=N)


def whole(low, high):
    return RNG.integers(low, high, N)


IDENTIFIERS = {
    "row": RNG.permutation(N) + 1,
    "Unnamed: 0": np.arange(N),
    "with gaps": RNG.choice(3 * N, N, replace=False),
    "CUST_ID": whole(1, 9),
    "customerID": whole(1, 10**6),
    "userid": whole(1, 50),
    "Subject": whole(1, 12),
    "PID": whole(5 * 10**8, 11 * 10**8),
    "distcod": whole(100, 999),
    "district": whole(1, 90),
    "childid": whole(1, 100),
    "客户编号": whole(1, 100),
    "Invoice No": whole(536_000, 536_100),
    "card": whole(10**11, 10**12),
    "padded": [f"{x:05}" for x in whole(1, 3000)],
    "Postal Code": whole(10_000, 99_999),
    "zip": [f"{x:05}" for x in whole(1000, 1010)],
    "area": [f"OX{x % 20} {x % 9}AB" for x in whole(0, 999)],
    "mobile": whole(7 * 10**9, 8 * 10**9),
    "contact": [f"+1 (555) 01{x % 10}-{x}" for x in whole(1000, 9999)],
    "login": [f"{word}@example.com" for word in WORDS[:N]],
    "page": [f"https://example.com/{word}" for word in WORDS[:N]],
    "token": [RNG.bytes(16).hex() for _ in range(N)],
    "claim": [f"2019-{x:04}" for x in RNG.choice(9999, N, replace=False)],
    "Customer Name": [f"{WORDS[x]} {WORDS[x + 1]}" for x in whole(0, 15)],
    "who": [f"{WORDS[x].title()} {WORDS[x + N].title()}" for x in range(N)],
    "home": [f"{x} {WORDS[x].title()} Street" for x in range(N)],
}
OTHERS = {
    "income": (whole(20_000, 200_000), "number"),
    "age": (whole(18, 90), "number"),
    "year": (np.arange(1700, 1700 + N), "number"),
    "paid": (whole(1000, 9000), "number"),
    "lipid": (whole(100, 300), "number"),
    "number of visits": (whole(0, 60), "number"),
    "order id count": (whole(1, 60), "number"),
    "mobile": (whole(0, 500), "number"),
    "price index": (whole(80, 160), "number"),
    "bid": (whole(10, 900), "number"),
    "site": (whole(1, 17), "category"),
    "time on site": (whole(1, 17), "number"),
    "artist": (
        [f"{WORDS[x]} {WORDS[x + 1]}" for x in whole(0, 9) ** 2 + whole(0, 99) * whole(0, 2)],
        "category",
    ),
    "rooms": (whole(1, 6), "number"),
    "has_id": (whole(0, 2), "category"),
    "Channel": (whole(1, 3), "category"),
    "region_id": (whole(1, 9), "category"),
    "PhoneService": (RNG.choice(["Yes", "No"], N), "category"),
    "tax name": (RNG.choice(["NY Sales tax", "CA Sales tax"], N), "category"),
    "grade": (RNG.choice(["A1", "A2", "B1", "B2"], N), "category"),
    "flag": (NOISE > 0, "category"),
    "opened": ([f"2024-03-{day:02}" for day in whole(1, 29)], "date"),
    "note": ([" ".join(RNG.choice(TOPICS[0] + TOPICS[1], 5)) for _ in range(N)], "text"),
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_left_out_unless_asked_for(name):
    columns = {name: IDENTIFIERS[name], "x": NOISE}
    plan = plans(columns)[name]
    assert (plan.kind, plan.used) == ("identifier", False)
    assert plans(columns, types={name: "category"})[name].used


@pytest.mark.parametrize("name", OTHERS)
def test_lookalikes_are_used(name):
    values, kind = OTHERS[name]
    plan = plans({name: values, "x": NOISE})[name]
    assert (plan.kind, plan.used) == (kind, True)


def test_columns_that_say_nothing_are_left_out_with_a_reason():
    sparse = np.where(np.arange(N) < 100, NOISE, np.nan)
    columns = {"x": NOISE, "same": ["Adult", " ADULT"] * 150, "sparse": sparse, "none": ["NA"] * N}
    found = plans(columns | {"scattered": WORDS[:150] * 2})
    assert {name: plan.reason for name, plan in found.items() if not plan.used} == {
        "same": "the same in every row",
        "sparse": "mostly empty: 67% of its cells are blank",
        "none": "empty",
        "scattered": "150 levels, none of them in 1% of the rows",
    }
    encoding, encoded = fit(columns, use=("sparse", "same"))
    assert encoding.feature_names == ("sparse",)
    assert "'same' was asked for" in encoded.warnings[0]


def test_a_weight_multiplies_the_features_of_its_column():
    columns = {"x": NOISE, "kind": RNG.choice(list("ab"), N), "y": RNG.normal(size=N)}
    weighted = fit(columns, weights={"KIND": 3, "y": 0})[1].matrix
    np.testing.assert_allclose(weighted, fit(columns)[1].matrix[:, :3] * [1, 3, 3])


def test_a_held_out_column_is_parsed_and_changes_nothing():
    columns = {"x": NOISE, "y": RNG.normal(size=N)}
    encoded = fit(columns | {"truth": (NOISE > 0) + 1.0}, held_out=("truth",))[1]
    np.testing.assert_array_equal(encoded.matrix, fit(columns)[1].matrix)
    assert set(encoded.values["truth"]) == {"1", "2"}


@pytest.mark.parametrize("name", ["*", "^x.*$", "a{b}"])
def test_a_name_is_never_a_selector(name):
    encoding, encoded = fit({name: RNG.choice(list("ab"), N), "x": NOISE, "xx": NOISE**2})
    assert encoding.feature_names == (f"{name}=a", f"{name}=b", "x", "xx")
    assert encoded.values.columns == [name, "x", "xx"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use": ("nope",)}, "--use needs a column 'nope'"),
        ({"use": ("x",), "ignore": ("x",)}, "Drop one of the two"),
        ({"weights": {"x": 2}, "held_out": ("x",)}, "held out"),
        ({"ignore": ("x", "w")}, "No column of the table can be used"),
        ({"row_weight": "x"}, "weight of 0 or more"),
        ({"types": {"id": "date"}}, "'id'"),
        ({"country": "Atlantis"}, "Atlantis"),
        ({"word_vectors": "glove.txt"}, "no column is used as text"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(pl.DataFrame({"id": WORDS[:N], "x": NOISE, "w": NOISE**2}), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "log"},
        {"types": {"x": "identifier"}},
        {"weights": {"x": -1}},
        {"weights": {"x": float("nan")}},
        {"word_vectors": "a", "text_model": "b"},
    ],
)
def test_bad_options_are_refused_before_any_reading(options):
    with pytest.raises(InputError):
        PlanOptions(**options)
