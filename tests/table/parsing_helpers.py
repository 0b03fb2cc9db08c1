"""Shared by the tests of parsing."""

import json

import polars as pl

from kinfold.table.parse.columns import detect_column, parse_column
from kinfold.table.parse.formats import Format
from kinfold.table.source import ReadOptions, Table

DEFAULTS = ReadOptions()


def table_of(cells, name="x"):
    return Table(pl.DataFrame({name: cells}))


def detect(cells, kind=None, name="x", **options):
    return detect_column(table_of(cells, name), name, ReadOptions(**options), kind)


def stored(parsed):
    return Format.from_data(json.loads(json.dumps(parsed.format.to_data())))


def reparse(trained, cells):
    return parse_column(table_of(cells), "x", stored(trained), DEFAULTS).values.to_list()
