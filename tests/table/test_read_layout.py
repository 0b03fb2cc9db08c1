"""Whatever surrounds the data rows, the same rows come out."""

import gzip
import random

import pytest

from kinfold.errors import InputError
from kinfold.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from kinfold.table.read import read_batches, read_table, text
from kinfold.table.source import ReadOptions

NAMES = ["shop", "town", "opened", "staff", "sales"]
ROWS = [
    (
        f"Café {n}",
        ["Zürich", "Genève", "Basel"][n % 3],
        f"2024-03-{n + 1:02}",
        str(3 + n % 5),
        f"{100 + 7 * n}.5",
    )
    for n in range(12)
]
HEADER = ",".join(NAMES) + "\n"
LINES = [",".join(row) + "\n" for row in ROWS]
BODY = "".join(LINES)
STAFF, SALES = sum(int(row[3]) for row in ROWS), sum(float(row[4]) for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "shops [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options))

    return read


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_separators_and_encodings(read, separator, encoding):
    table = read((HEADER + BODY).replace(",", separator).replace("\n", "\r\n").encode(encoding))
    assert (table.frame.columns, table.frame.rows()) == (NAMES, ROWS)
    assert ["--encoding" in note for note in table.notes] == [True] * (encoding == "cp1252")


def test_gzip_and_old_mac_line_ends(read):
    assert read(gzip.compress((HEADER + BODY).replace("\n", "\r").encode())).frame.rows() == ROWS


def test_an_accent_far_down_the_file_decides_the_encoding(read):
    content = "name,n\n" + "plain,1\n" * 80_000 + "crème brûlée,2\n"
    assert read(content.encode("cp1252")).frame.row(-1) == ("crème brûlée", "2")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Shops in 2024\n\n" + HEADER + BODY, "1 title row: row 1 ('Shops in 2024')"),
        ("Shops, by town,,,\n,,,,\n" + HEADER + BODY, "title"),
        ("Exported:,2024-05-01\nRows:,12\n\n" + HEADER + BODY, "2 title rows"),
        ("sep=,\n" + HEADER + BODY, "title"),
        ("# made by a script\n" + HEADER + BODY, "title"),
        ("Place,,,Figures,\n" + HEADER + BODY, "title"),
        ("Place,Place,Time,Figures,Figures\n" + HEADER + BODY, "title"),
        (HEADER + ",,,people,CHF\n" + BODY, "second header row: row 2"),
        (HEADER + ",,,-,-\n" + BODY, "second header"),
        (HEADER + ",,,,(CHF)\n" + BODY, "second header"),
        (HEADER + "Laden,Ort,Eröffnet,Personal,Umsatz\n" + BODY, "second header"),
        (HEADER + BODY + f"Total,,,{STAFF},{SALES}\n", "1 total row: row 14"),
        (HEADER + BODY + f",,TOTAL:,,{SALES}\n", "total"),
        (HEADER + BODY + f",,,{STAFF},{SALES}\n", "total"),
        (HEADER + BODY + f"Total,,,{STAFF},{SALES}\nAverage,,,4.8,139\n", "2 total rows"),
        (HEADER + "".join(LINES[:6]) + "Subtotal,,,28,708\n" + "".join(LINES[6:]), "total row: row 8"),
        (HEADER + BODY + "\nSource: the shops, 2024\n* provisional\n", "2 note rows"),
        (HEADER + BODY + "All figures are before tax and may yet change\n", "note"),
        (HEADER + BODY + f"Total,,,{STAFF},{SALES}\n\nUnaudited\n", "note"),
        (HEADER + "".join(LINES[:6]) + HEADER + "".join(LINES[6:]), "repeated header"),
        ("\n\n" + HEADER + "\n" + "  \n".join(LINES) + ",,,,\n", "13 blank rows"),
        ("".join(f",{line[:-1]},,\n" for line in [HEADER, *LINES]) + "\n", "blank"),
    ],
)
def test_rows_that_are_not_data_are_set_aside_and_named(read, content, said):
    table = read(content)
    assert (table.frame.columns, table.frame.rows()) == (NAMES, ROWS)
    assert said in " ".join(table.notes)


@pytest.mark.parametrize(
    "line",
    [
        "Total,Basel,2024-04-01,4,120",
        "Total Wine,Basel,,4,120",
        "Café 13,,,,",
        "Café 13",
        "Café 13,Basel,soon,unknown,pending",
        "NA,NA,NA,NA,NA",
        ",,,4,120",
        "#1 Café,Basel,2024-04-01,4,120",
        "Average,Basel,2024-04-01,4,139",
    ],
)
@pytest.mark.parametrize("position", [0, 6, 12])
def test_odd_data_rows_are_kept(read, line, position):
    table = read(HEADER + "".join([*LINES[:position], line + "\n", *LINES[position:]]))
    assert (table.frame.columns, table.frame.height, table.notes) == (NAMES, 13, ())


def test_with_one_text_column_arithmetic_tells_a_total_from_a_firm(read):
    firms = "firm,wells\nAlpha,10\nBeta,20\nGamma,35\n"
    assert read(firms + "Total,65\n").frame.height == 3
    assert read(firms + "Total,28\n").frame.height == 4


def test_totals_under_a_table_of_numbers(read):
    rows = "a,b\n" + "".join(f"{n},{n * n}\n" for n in range(1, 9))
    assert read(rows + "36,204\n").frame.height == read(rows + "Total,204\n").frame.height == 8
    assert read(rows + "36,81\n").frame.height == 9


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        (BODY, [f"column_{n}" for n in range(1, 6)], 12),
        ("A title\n\n" + BODY, [f"column_{n}" for n in range(1, 6)], 12),
        ("a,,a,a_2,a\n" + BODY, ["a", "column_2", "a_3", "a_2", "a_4"], 12),
        ('*,^a.*$,"two\nlines", x ,0\n' + BODY, ["*", "^a.*$", "two lines", "x", "0"], 12),
        ("land,2019,2020\nA,5.5,6\nB,7,8.1\nC,3,2\n", ["land", "2019", "2020"], 3),
        (",0,1,2\n0,5.5,6,1\n1,7,8.1,0\n2,3,2,9\n", ["column_1", "0", "1", "2"], 3),
        ("x,y\n1,5.5,6\n2,7,8.1\n3,3,2\n", ["column_1", "x", "y"], 3),
        (
            ",Low,,High,\nid,min,max,min,max\na,1,2,3,4\nb,2,3,4,5\n",
            ["id", "Low min", "Low max", "High min", "High max"],
            2,
        ),
        ("colour,size\nred,big\nblue,big\nred,small\n", ["colour", "size"], 3),
        ("red,big\nblue,big\nred,small\n", ["column_1", "column_2"], 3),
        ("a,b\n1,x\n", ["a", "b"], 1),
        ("a,b\n,\nNA,x\n", ["a", "b"], 1),
        ("  1.5   2\n 10.5  20\n  3.5   1\n", ["column_1", "column_2"], 3),
        ("3 4\n1 2 3 5\n4 5 6 1\n7 8 9 1\n", [f"column_{n}" for n in range(1, 5)], 3),
        ("price\n1,5\n2,25\n3\n10,75\n", ["price"], 4),
        ("Prices\n\nprice\n1,5\n2,25\n3,5\n", ["price"], 3),
        ("day\nMarch 1, 2024\nMarch 2, 2024\nMay 9, 2024\n", ["day"], 3),
        ("item name\nItem 1\nItem 2\nItem 3\n", ["item name"], 3),
        ("tags\na;b\na;b;c\nb\na;b;c;d\n", ["tags"], 4),
        ("n,tags\n1,a;b;c\n2,a;b;d\n3,b;c;d\n4,a;c;d\n", ["n", "tags"], 4),
        ("1,5;2,5\n3,5;4,25\n5,5;6,5\n", ["column_1", "column_2"], 3),
        ('n\tsaid\n1\t"Fine, I said\n2\tno\n', ["n", "said"], 2),
        ('"a" "b"\n"1" 2.5 "x y"\n"2" 3.5 "z"\n', ["column_1", "a", "b"], 2),
        (",price\n0,1.5\n1,2.5\n2,4\n", ["column_1", "price"], 3),
        ("# remark\n" * 90 + "a,b\n1,2.5\n2,4\n", ["a", "b"], 2),
        ("shop,n\na,1\nb,2\nc,4\nFigures are not final, see the annex\n", ["shop", "n"], 3),
        ("yes,red\n" * 20 + "no,blue\n" * 20, ["column_1", "column_2"], 40),
        ("Votes, in May\n\nvote,colour\n" + "yes,red\nno,blue\n" * 9, ["vote", "colour"], 18),
        ("Votes, in May\n\n1940,1945,1950,1955\n2.5,4,7,1\n3,1.5,2,6\n", ["1940", "1945", "1950", "1955"], 2),
        ("Table 3\nsize\n1\n2.5\n4\n", ["size"], 3),
        ("shop,n,m\na,1,2\nb,2,3\nc,4,1\n\nSource: the till, 2020\n", ["shop", "n", "m"], 3),
        ("1,5\n2,25\n3,7\n", ["column_1", "column_2"], 3),
        ("name\nNew York\nLos Angeles\nSan Jose\n", ["name"], 3),
        ("review\nGood, but slow\nFine\nBad, loud, and dear\nWould buy again\n", ["review"], 4),
        ("The soup was cold and late\nWe liked the view, mostly\nNever again\n", ["column_1"], 3),
        ("Report,Sales\nDate,2024-01-31\n\nshop,sales\na,1\nb,2\nc,4\nd,3\n", ["shop", "sales"], 4),
    ],
)
def test_headers(read, content, names, height):
    frame = read(content).frame
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('27" monitor', '27" monitor'),
        ('"a, ""b""\nc"', 'a, "b"\nc'),
        (' "a, b"', "a, b"),
        ('"say \\"hi\\" now"', 'say "hi" now'),
        ("'90s", "'90s"),
    ],
)
def test_quotes(read, written, cell):
    table = read(f"n,item,m\n1,{written},2\n3,plain,4\n5,{written},6\n")
    assert table.frame.rows() == [("1", cell, "2"), ("3", "plain", "4"), ("5", cell, "6")]


def test_ragged_rows(read):
    rows = "".join(f"{n},fine\n" for n in range(20))
    table = read(f"n,remark\n{rows}20\n21,good, but slow\n22,fine,,\n")
    assert table.frame.rows()[-3:] == [("20", None), ("21", "good, but slow"), ("22", "fine")]
    assert "row 23" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no data rows"),
        (",,\n,,\n", "no data rows"),
        (HEADER + BODY + "Café, Bar,Basel,2024-04-01,4,120\n", "Row 14 .* more cells"),
        (HEADER + BODY + "Café,Basel,2024-04-01,4,1,200.5\n" + BODY, "Row 14 .* more cells"),
        (HEADER + BODY + '"Café,Basel,2024-04-01,4,120\n' + BODY, "Row 14 .* quote"),
        (HEADER + '"Café,B,2024-04-01,4,1\n' + BODY + '"Bar,B,2024-04-01,4,1\n', "Row 2 .* quote"),
        (gzip.compress((HEADER + BODY).encode())[:-20], "damaged"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (b"PAR1 and no more", "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a table"),
        (",".join(["1"] * (MAX_COLUMNS + 1)), "limit is 10,000"),
        ("a,b\n1," + "x" * (MAX_CELL_CHARACTERS + 1), "'b' .* the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_bad_paths_and_options_are_explained(read, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Check the path"):
            read_table(path)
    for options in ({"sheet": "A"}, {"encoding": "ascii"}, {"encoding": "hex"}, {"decimal": ";"}):
        with pytest.raises(InputError, match=f"--{next(iter(options))}"):
            read(HEADER + BODY, **options)


@pytest.mark.parametrize("block", [97, 1000, 4001])
def test_batches_hold_the_rows_of_the_whole_file(tmp_path, monkeypatch, block):
    rng = random.Random(block)
    items = {"plain": "plain", '"two\nlines, one cell"': "two\nlines, one cell", '27" wide': '27" wide'}
    written = [(str(n), rng.choice(list(items)), str(rng.randrange(1, 99))) for n in range(700)]
    lines = [",".join(row) + "\n" * rng.choice([1] * 20 + [2]) for row in written]
    total = sum(int(row[2]) for row in written)
    path = tmp_path / "long.csv"
    path.write_text(f"Orders\n\nn,item,price\n{''.join(lines)},Total,{total}\n\nSource: the till\n")
    whole = read_table(path)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    batches = list(read_batches(path))
    assert len(batches) > 1
    assert whole.frame.rows() == [(n, items[item], price) for n, item, price in written]
    assert [row for batch in batches for row in batch.frame.rows()] == whole.frame.rows()
    assert sorted(note for batch in batches for note in batch.notes) == sorted(whole.notes)


def test_mangled_files_give_a_table_or_a_message(read):
    rng = random.Random(0)
    scraps = [b",", b";", b'"', b"\n", b"\n\n", b"\x00", b" ", b"\xe9", b"Total", b"{", b"\t", b"1", b""]
    outcomes = set()
    for _ in range(150):
        content = bytearray((HEADER + BODY).encode()[: rng.choice([8, 40, 90, 600])])
        for _ in range(rng.randrange(1, 12)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.randrange(6)] = rng.choice(scraps)
        try:
            outcomes.add(read(bytes(content)).frame.height > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-" * 40, "ruled"),
        ("-----,----,------,=====,-----", "ruled"),
        ("Closing balance,,2024-03-31,,900.5", "balance"),
        (",BALANCE BROUGHT FORWARD,,,900.5", "balance"),
        ("**,Basel,,28,708.5", "total"),
    ],
)
def test_rules_balances_and_starred_totals_among_the_data(read, line, said):
    table = read(HEADER + "".join(LINES[:6]) + line + "\n" + "".join(LINES[6:]))
    assert table.frame.rows() == ROWS
    assert f"1 {said} row: row 8" in table.notes[0]


def test_a_full_row_that_names_a_balance_is_data(read):
    assert read(HEADER + BODY + "Opening balance,Basel,2024-03-20,4,120.5\n").frame.height == len(ROWS) + 1


def test_subtotals_in_the_outer_column_of_a_pivot_table(read):
    groups = (f"{name},tea,1,2\n,jam,3,4\n,oil,5,6\n,rye,7,8\n{name} Total,,16,20\n" for name in "ABCDE")
    table = read("region,product,units,sales\n" + "".join(groups))
    assert table.frame["product"].to_list() == ["tea", "jam", "oil", "rye"] * 5


@pytest.mark.parametrize(("last", "height"), [(",{units},{sales}", 3000), (",90,900", 3001)])
def test_a_total_with_no_label_ends_a_file_of_many_blocks(read, monkeypatch, last, height):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    rows = [(n % 7, 10 + n % 90) for n in range(3000)]
    body = "".join(f"shop {units},{units},{sales}\n" for units, sales in rows)
    units, sales = map(sum, zip(*rows, strict=True))
    assert read("shop,units,sales\n" + body + last.format(units=units, sales=sales)).frame.height == height
