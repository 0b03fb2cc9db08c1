"""Delimited text to grids of cells. Polars splits well-formed blocks, and the csv module all others."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from kinfold.errors import InputError
from kinfold.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS
from kinfold.table.parse.numbers import NUMBER
from kinfold.table.read.names import check_width

_SNIFFED = 16_000
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?\n', re.ASCII)


@dataclass(frozen=True)
class Delimited:
    blocks: Callable[[], Iterator[str]]
    name: str
    separator: str | None  # None for a single column; " " for any run of spaces
    quote: str = '"'
    backslashes: bool = False  # a quote inside quotes is \" and not ""

    @classmethod
    def sniff(cls, blocks: Callable[[], Iterator[str]], name: str, decimal: str | None) -> "Delimited":
        from clevercsv import Detector

        head = next(blocks(), "")
        if not head.strip():
            raise InputError(f"{name} is empty. Give a table with a row for each item.")
        if declared := _SEPARATOR_LINE.match(head):
            return cls(blocks, name, declared[1])
        sample = head[: head.rfind("\n", 0, _SNIFFED) + 1 or _SNIFFED].replace("\x00", "")
        lines = [line for line in sample.split("\n") if line.strip()]
        dialect = Detector().detect("\n".join(lines), delimiters=list(",;\t|"))
        separator = _checked(dialect.delimiter if dialect else "", lines, decimal)
        single_quoted = dialect and dialect.quotechar == "'" and separator and f"'{separator}" in lines[0]
        backslashes = re.search(r'\\"[^,;\t|\n"]', sample) is not None and '""' not in sample.replace(
            '\\"', ""
        )
        return cls(blocks, name, separator, "'" if single_quoted else '"', backslashes)

    def grids(self) -> Iterator[pl.DataFrame]:
        """Text cells, with a row for every record (blank lines too) and as many columns as the longest."""
        rest, done = "", 0
        for block in self.blocks():
            text = rest + self._standard(block)
            records, well_formed = self._whole_records(text)
            rest = text[len(records) :]
            if records:
                grid = self._split(records, well_formed)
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

    def _split(self, records: str, well_formed: bool) -> pl.DataFrame:
        separator = self.separator or _NO_SEPARATOR
        csv.field_size_limit(max(csv.field_size_limit(), len(records)))
        if well_formed:
            head = records[: records.find("\n", _SNIFFED) + 1 or None]
            width = max(map(len, self._rows(head)), default=1) or 1
            check_width(width, self.name)
            # A first line of full width lets Polars take titles and other short lines.
            data = (separator.join(map(str, range(width))) + "\n" + records).encode()
            try:
                return pl.read_csv(data, separator=separator, quote_char=self.quote, infer_schema=False)
            except pl.exceptions.ComputeError:
                pass  # a later row is longer
        rows = pl.Series(list(self._rows(records)), dtype=pl.List(pl.String))
        width = max(1, *rows.list.len().unique())
        check_width(width, self.name)
        cells = (pl.lit(rows).list.get(index, null_on_oob=True) for index in range(width))
        return pl.select(cell.replace("", None).alias(str(index)) for index, cell in enumerate(cells))

    def _rows(self, records: str) -> Iterator[list[str]]:
        separator = self.separator or _NO_SEPARATOR
        return csv.reader(
            io.StringIO(records), delimiter=separator, quotechar=self.quote, skipinitialspace=True
        )


def _checked(separator: str, lines: list[str], decimal: str | None) -> str | None:
    """Overrule the detector where it splits a single column, or finds nothing to split."""
    if separator == "," and _is_one_column(lines, decimal):
        return None
    if separator:
        return separator
    for mark in "\t;|,":
        counts = Counter(line.count(mark) for line in lines)
        count, times = counts.most_common(1)[0]
        if count and times >= 0.8 * len(lines) and not (mark == "," and _is_one_column(lines, decimal)):
            return mark
    # Words have spaces too, so spaces separate only in a regular table with a column of numbers.
    rows = [line.split()[: MAX_COLUMNS + 1] for line in lines]
    width = len(rows[-1])
    regular = [row for row in rows if len(row) == width]
    if width < 2 or len(regular) < max(len(rows) - 1, 0.8 * len(rows)) or _all_numbers(lines[1:]):
        return None
    has_numbers = any(_all_numbers(list(column)) for column in zip(*regular[1:], strict=True))
    return " " if has_numbers and (len(regular) == len(rows) or _all_numbers(rows[-1])) else None


def _all_numbers(texts: list[str], share: float = 0.9) -> bool:
    return (
        pl.Series(texts, dtype=pl.String).str.strip_chars().str.contains(NUMBER).sum()
        >= share * len(texts)
        > 0
    )


def _is_one_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas belong to the cells: decimal commas, or sentences, under a header with none."""
    words = [line for line in lines[:5] if re.search(r"[^\W\d]{2}", line)]
    if _all_numbers(lines[len(words) :], 0.8) and not any("," in line for line in words):
        return bool(words) or decimal == "," or not all("," in line for line in lines)
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    commas = sum(line.count(",") for line in unquoted)
    as_in_prose = sum(line.count(", ") for line in unquoted) >= 0.9 * commas
    _, regular = (
        Counter(line.count(",") for line in unquoted if "," in line).most_common(1)[0] if commas else (0, 0)
    )
    return (
        as_in_prose and regular < 0.6 * len(lines) and ("," not in unquoted[0] or len(lines[0].split()) > 7)
    )
