"""Reads a table as people save it: any separator, titles above it, and totals below."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edge.errors import UserError

MAX_FILE_MB = 200
_HEADER_WITHIN_LINES = 400
_SEPARATORS = ",", ";", "\t", "|", " "
_MISSING = re.compile(
    r"n/?a|nan|null|none|nil|missing|m|#.*|[-*?./_ \u2013\u2014]*|-9{3,}([.,]\d+)?"
)
_NUMBER = re.compile(r"([-+]?(?:\d[\d.,' ]*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?![-+)])[^\d]{0,6}2?")


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[str]
    header_line: int
    """Counted from 0."""
    separator: str
    header: list[str]

    def split(self, line: int) -> list[str]:
        return _split(self.lines[line], self.separator) if 0 <= line < len(self.lines) else []

    def cells(self, columns: list[int], end_line: int | None = None) -> pd.DataFrame:
        """These columns' text, indexed by line number as an editor counts."""
        body = self.lines[self.header_line + 1 : end_line]
        width = max(len(self.header), *(column + 1 for column in columns))
        spaced = self.separator == " "
        names = self.separator.join(map(str, range(width)))
        try:
            cells = pd.read_csv(
                io.StringIO("\n".join([names, *body, ""])),
                sep=r"\s+" if spaced else self.separator,
                usecols=sorted(set(columns)),
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            raise UserError(f"{self.path} has a quote that never closes. Save it again.") from error
        cells.columns = cells.columns.astype(int)
        cells.index += self.header_line + 2
        return cells.fillna("")

    def numbers(self, cells: pd.Series[str], name: str) -> NDArray[np.float64]:
        """NaN where a value is missing. A unit or a flag may follow a number."""
        codes, texts = pd.factorize(cells)
        with_comma = any(re.search(r",(\d{1,2}|\d{4,})(?!\d)|^-?0,", text) for text in texts)
        decimal_comma = with_comma or (self.separator == ";" and "." not in "".join(texts))
        values = []
        for text in texts:
            try:
                values.append(_number(text, decimal_comma))
            except ValueError:
                line = cells.index[cells == text][0]
                raise UserError(
                    f"{self.path}, line {line}: {name} is '{text}', which is no number. Correct "
                    "it, or empty the cell."
                ) from None
        return np.array(values, float)[codes]


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_FILE_MB * 1e6:
            raise UserError(f"{path} is over {MAX_FILE_MB} MB. Split it, and import each part.")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if "\0" in text[:1000]:
        raise UserError(f"{path} is a workbook, an archive or UTF-16. Save it as CSV UTF-8.")
    return text.replace("\xa0", " ").split("\n")


def find_table(path: Path, lines: list[str], score: Callable[[Table], int]) -> Table | None:
    """The first line that scores highest as a header, and above 0."""
    best, best_score = None, 0
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        start = line[:300]
        numeric = len(re.findall(r"\d", start)) > len(re.findall("[a-zA-Z]", start))
        if numeric or re.search(r"\d[-/.]\d\d?[-/.]\d", start):
            continue  # A row of values.
        for separator in _SEPARATORS:
            if separator in line and not (separator == " " and re.search("[,;\t|]", line)):
                table = Table(path, lines, number, separator, _split(line, separator))
                if (points := score(table)) > best_score:
                    best, best_score = table, points
    return best


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _number(text: str, decimal_comma: bool) -> float:
    text = " ".join(text.lower().split()).replace("\u2212", "-").replace("\u2013", "-").lstrip("'")
    if text in ("t", "tr", "trace"):
        return 0.0
    if _MISSING.fullmatch(text):
        return np.nan
    if not (match := _NUMBER.fullmatch(text)):
        raise ValueError
    digits = re.sub("[' ]", "", match[1])
    if decimal_comma and "," in digits:
        return float(digits.replace(".", "").replace(",", "."))
    return float(digits.replace(",", ""))
