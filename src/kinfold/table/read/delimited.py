"""Delimited text to grids of cells. Polars splits well-formed blocks, and the csv module all others."""

import csv
import io
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, count

import polars as pl

from kinfold.errors import InputError, NoRowsError
from kinfold.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from kinfold.table.parse.cells import PADDING
from kinfold.table.read.names import check_width, is_mostly_padding
from kinfold.table.read.separator import find_separator
from kinfold.table.read.text import BLOCK_CHARACTERS

_SNIFFED = 16_000
_NO_SEPARATOR, _NO_QUOTE = "\x1f", "\x1e"
_MARKUP = re.compile(r"\s*<(?:!doctype|html|table|\?xml)\b", re.IGNORECASE)
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?\n', re.ASCII)


@dataclass(frozen=True)
class Delimited:
    name: str
    separator: str | None  # None for a single column; " " for any run of spaces
    quote: str = '"'
    backslashes: bool = False  # a quote inside quotes is \" and not ""

    @classmethod
    def sniff(cls, head: str, name: str, decimal: str | None) -> "Delimited":
        if not head.strip(PADDING + string.whitespace):
            raise NoRowsError(f"{name} is empty. Give a table with a row for each item.")
        if _MARKUP.match(head):
            raise InputError(
                f"{name} is a web page or XML. Open it in a spreadsheet and save it as CSV or xlsx."
            )
        if declared := _SEPARATOR_LINE.match(head):
            return cls(name, declared[1])
        sample = _sample(head)
        separator = find_separator(sample, decimal)
        single_quoted = separator and '"' not in sample and re.match(f"'[^']*'[{separator}]'", sample)
        backslashes = re.search(r'\\"[^,;\t|\n"]', sample) and '""' not in sample.replace('\\"', "")
        found = cls(name, separator, "'" if single_quoted else '"', bool(backslashes))
        # Many programs write tabs, or one text a line, with no quoting at all: a stray quote is then text.
        if separator in ("\t", None):
            stuck = len(head) - len(found._whole_records(head)[0])
            if stuck > (0 if len(head) < BLOCK_CHARACTERS else _SNIFFED):
                return cls(name, separator, _NO_QUOTE)
        return found

    def grids(self, blocks: Iterator[str]) -> Iterator[pl.DataFrame]:
        """Text cells, with a row for every record (blank lines too) and as many columns as the longest."""
        rest, done = "", 0
        for block in blocks:
            text = rest + self._standard(block)
            records, well_formed = self._whole_records(text)
            rest = text[len(records) :]
            if records:
                grid = self._split(records, well_formed, done)
                done += grid.height
                yield grid
            if len(rest) > MAX_CELL_CHARACTERS:
                break
        if rest:
            raise InputError(
                f"Row {done + 1:,} of {self.name} opens a quote that is not properly closed: "
                f"{rest.partition(chr(10))[0][:60]!r}. Close the quote or remove it."
            )

    def _standard(self, block: str) -> str:
        if self.backslashes:
            block = block.replace('\\"', '""')
        if self.separator == " ":
            lines = pl.Series([block]).str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "")
            block = lines.str.replace_all(r"[ \t]{2,}|\t", " ").item()
        return block

    def _whole_records(self, text: str) -> tuple[str, bool]:
        """The text up to a record that the block's end cuts, and whether its quotes are all regular."""
        if self.quote not in text:
            return text, True
        q, s = self.quote, rf"\x{ord(self.separator or _NO_SEPARATOR):02x}"
        quoted = rf"{q}(?:[^{q}]|{q}{q})*{q}"
        regular = rf"{quoted}|[^{q}{s}\n]*"
        # Also 27" monitor, "Big" Jim, and spaces around quotes. But text after a quote that was opened on an
        # earlier line shows a stray quote, which would swallow rows.
        loose = rf" *{quoted} *| *{q}(?:[^{q}\n]|{q}{q})*{q}[^{q}{s}\n][^{s}\n]*| *(?:[^ {q}{s}\n][^{s}\n]*)?"

        def prefix(cell: str, of: str) -> str:
            return str(pl.Series([of]).str.extract(rf"\A(?:(?:{cell})(?:{s}(?:{cell}))*\n)*", 0).item())

        records = prefix(regular, text)
        more = prefix(loose, text[len(records) :])
        return records + more, not more

    def _split(self, records: str, well_formed: bool, done: int) -> pl.DataFrame:
        separator = self.separator or _NO_SEPARATOR
        csv.field_size_limit(max(csv.field_size_limit(), len(records)))
        if well_formed:
            head = records[: records.find("\n", _SNIFFED) + 1 or None]
            width = max(map(len, self._rows(head)), default=1) or 1
            if width <= MAX_COLUMNS and not is_mostly_padding(width * records.count("\n"), len(records)):
                # A first line of full width lets Polars take titles and other short lines.
                data = (separator.join(map(str, range(width))) + "\n" + records).encode()
                with suppress(pl.exceptions.ComputeError):  # a later row is longer
                    return pl.read_csv(data, separator=separator, quote_char=self.quote, infer_schema=False)
        return self._ragged(records, done)

    def _ragged(self, records: str, done: int) -> pl.DataFrame:
        lists = list(self._rows(records))
        if max(map(len, lists)) > MAX_COLUMNS:  # a spreadsheet may pad each line to its very last column
            lists = [row[: _filled_length(row)] for row in lists]
        longest = max(lists, key=len)
        width = max(1, len(longest))
        check_width(width, self.name)
        if is_mostly_padding(width * len(lists), len(records)):
            raise InputError(
                f"Row {done + lists.index(longest) + 1:,} of {self.name} has {width:,} cells and most have "
                "far fewer, which is past the limit on blank cells. Mend that row, or remove the short ones."
            )
        rows = pl.Series(lists, dtype=pl.List(pl.String))
        cells = (pl.lit(rows).list.get(index, null_on_oob=True) for index in range(width))
        return pl.select(cell.replace("", None).alias(str(index)) for index, cell in enumerate(cells))

    def _rows(self, records: str) -> Iterator[list[str]]:
        separator = self.separator or _NO_SEPARATOR
        return csv.reader(
            io.StringIO(records), delimiter=separator, quotechar=self.quote, skipinitialspace=True
        )


def _filled_length(row: list[str]) -> int:
    return max(compress(count(1), row), default=0)


def _sample(head: str) -> str:
    """The first lines: enough of them to get past a title, however wide the table."""
    head = head.lstrip(PADDING + string.whitespace)
    end = _SNIFFED
    for _ in range(5):
        end = head.find("\n", end) + 1 or len(head)
    return head[:end].replace("\x00", "")
