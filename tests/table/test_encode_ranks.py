import numpy as np
import pytest

from kinfold.table.scales import steps_of
from tests.table.encoding_helpers import encode, fit, plans, reloaded

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "labels",
    [
        AGREEMENT,
        ["Low", "Medium", "High", "Very_High"],
        ["Never", "Rarely", "Sometimes", "Always"],
        ["Under 15K", "15-24K", "25-34K", "100-124K", "250K+"],
        ["Less than $40K", "$40K - $60K", "$60K - $80K", "$120K +"],
        ["1", "2", "3", "4", "5+"],
        ["<1 year", "1 to 4 years", "5 to 9 years", "10 years or more"],
        ["(0,10]", "(10,20]", "(20,100]", "(100,200]"],
        ["500-1k", "1k-2k", "$2,000-$9,999", "over 10,000"],
    ],
)
def test_labels_with_an_order_are_put_in_it(labels):
    order = RNG.permutation(len(labels)).tolist()
    assert steps_of([labels[place].lower() for place in order]) == order


@pytest.mark.parametrize(
    "labels",
    [
        ["low", "medium", "high"],
        ["low", "medium", "high", "blue"],
        ["1", "2", "3", "4"],
        ["1a", "2b", "3c", "4d"],
        ["1-0", "2-1", "3-0", "4-4"],
        ["1-5", "2-6", "3-7", "4-8"],
        ["4wd", "2wd", "fwd", "rwd"],
    ],
)
def test_other_labels_have_none(labels):
    assert steps_of(labels) is None


def test_answers_in_words_are_encoded_as_their_numbers_are():
    steps = RNG.choice(5, 400, p=[0.05, 0.1, 0.2, 0.4, 0.25])
    numbers = [None if row % 20 == 0 else int(step) + 1 for row, step in enumerate(steps)]
    words = ["Don't know" if number is None else AGREEMENT[number - 1] for number in numbers]
    noise = RNG.normal(size=400)
    encoding, encoded = fit({"q": words, "x": noise})
    np.testing.assert_allclose(encoded.matrix, fit({"q": numbers, "x": noise})[1].matrix, atol=1e-12)

    later = encode(reloaded(encoding), {"q": ["AGREE ", "Maybe", None], "x": [0.0] * 3})
    assert later.matrix[:, 0].tolist() == [encoded.matrix[words.index("Agree"), 0]] * 3  # the median
    assert later.unseen["q"].tolist() == [1]


@pytest.mark.parametrize("options", [{"types": {"q": "category"}}, {"scale": "standard"}])
def test_the_order_can_be_declined(options):
    assert plans({"q": AGREEMENT * 20}, **options)["q"].treatment == "one-hot on 5 levels"


def test_a_year_weighs_what_a_date_does():
    years = RNG.integers(1990, 2020, 500)
    columns = {"Year Built": years, "floor area": RNG.permutation(years)}
    np.testing.assert_allclose(fit(columns)[1].matrix.var(axis=0), [0.25, 1])
    np.testing.assert_allclose(fit(columns, weights={"Year Built": 1})[1].matrix.var(axis=0), [1, 1])
