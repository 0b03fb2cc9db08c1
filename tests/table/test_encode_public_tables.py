import numpy as np
import pytest
from sklearn.cluster import KMeans

from tests.table.encoding_helpers import agreement, fit

IDENTIFIERS = {
    "seeds/employee.csv": {"employee id", "employee name", "employee address"},
    "seeds/training_data_example.csv": {"employee id"},
    "seeds/validation_data_example.csv": {"employee id"},
    "seeds/wholesale_customers.csv": set(),
    "seeds/wine.csv": set(),
    "tables/CC_GENERAL.csv": {"CUST_ID"},
    "tables/Mall_Customers.csv": {"CustomerID"},
    "tables/Telco-Customer-Churn.csv": {"customerID"},
    "tables/bank.csv": set(),
    "tables/marketing_campaign.csv": {"ID"},
    "tables/online_retail_2010-12-01.csv": {"InvoiceNo", "StockCode", "CustomerID"},
    "tables/oxford_purchase_card_2017q1.csv": {"Reference"},
    "tables/penguins.csv": set(),
    "tables/penguins_raw.csv": {"Sample Number", "Individual ID"},
    "tables/superstore.xlsx": {
        "Row ID",
        "Order ID",
        "Customer ID",
        "Customer Name",
        "Postal Code",
        "Product ID",
    },
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_no_identifier_is_used_and_no_cluster_is_stray_rows(shared_data, name):
    encoding, encoded = fit(shared_data / name)
    assert {plan.name for plan in encoding.columns if plan.kind == "identifier"} == IDENTIFIERS[name]
    n_rows = len(encoded.matrix)
    for k in (2, 4, 6) if n_rows >= 100 else ():
        sizes = np.bincount(KMeans(k, n_init=2, random_state=0).fit_predict(encoded.matrix))
        assert sizes.min() >= max(5, 0.01 * n_rows)


@pytest.mark.parametrize(
    ("name", "label", "target"),
    [
        ("seeds/wine.csv", "Class", 0.89),
        ("tables/penguins.csv", "species", 0.73),
        ("tables/penguins_raw.csv", "Species", 0.93),
        ("seeds/wholesale_customers.csv", "Channel", 0.58),
    ],
)
def test_known_groups_are_recovered(shared_data, name, label, target):
    encoded = fit(shared_data / name, held_out=(label,))[1]
    assert agreement(encoded.matrix, encoded.values[label].to_list(), 60) >= target


def test_groups_of_very_unequal_size_are_recovered(shared_data):
    folder = shared_data / "benchmarks/labelled/sipu"
    matrix = fit(np.loadtxt(folder / "unbalance.data.gz"))[1].matrix
    assert agreement(matrix, np.loadtxt(folder / "unbalance.labels0.gz"), 20) >= 0.99
