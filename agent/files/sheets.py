"""Reads the visible cells of an Excel file, as they were last calculated."""

import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from agent.files.cells import shown
from agent.files.content import Content, gather, row
from agent.files.limits import MAX_TEXT


def read_workbook(archive: ZipFile) -> Content:
    assert archive.fp
    book = load_workbook(archive.fp, read_only=True, data_only=True, keep_links=False)
    # A program that cannot calculate may save 0 as each formula's value, and ask Excel to work them out on opening.
    uncalculated = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml")))
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    return gather(line for sheet in visible for line in _Sheet(sheet, uncalculated).lines())


class _Sheet(WorkSheetParser):
    """openpyxl's public readers make up every empty cell of a sparse sheet, and give a formula or its value, not both.

    The parser beneath them has neither fault, and also knows which rows and columns are hidden.
    """

    def __init__(self, sheet: Any, uncalculated: bool) -> None:
        book = sheet.parent
        dates = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        super().__init__(sheet._get_source(), sheet._shared_strings, data_only=True, epoch=book.epoch, **dates)
        self._sheet, self._uncalculated = sheet, uncalculated
        self._hides = False

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        formula = element.find("{*}f")
        missing = cell["value"] is None and element.get("t") != "str"
        if formula is not None and (missing or (self._uncalculated and element.findtext("{*}v") == "0")):
            cell["value"] = f"[formula with no saved value: ={formula.text}]" if formula.text else "[no saved value]"
        return cell

    def lines(self) -> Iterator[str]:
        rows = list(self._rows())
        columns = sorted({column for cells in rows for column in cells})
        if rows:
            yield f"[Sheet: {self._sheet.title}]"
        if rows and self._hides:
            yield "[Its hidden rows and columns are left out.]"
        for cells in rows:
            yield row(cells.get(column, "") for column in columns)

    def _rows(self) -> Iterator[dict[int, str]]:
        size, hidden_columns = 0, None
        for number, cells in self.parse():
            if hidden_columns is None:
                spans = (span for span in self.column_dimensions.values() if _is_hidden(span))
                hidden_columns = {column for span in spans for column in range(int(span["min"]), int(span["max"]) + 1)}
            hidden_row = _is_hidden(self.row_dimensions.pop(str(number), {}))
            texts = {}
            for cell in (cell for cell in cells if cell["value"] is not None):
                if hidden_row or cell["column"] in hidden_columns:
                    self._hides = True
                elif text := " ".join(shown(cell["value"], ReadOnlyCell(self._sheet, **cell).number_format).split()):
                    texts[cell["column"]] = text
                    size += len(text) + 1
            if texts:
                yield texts
            if size > MAX_TEXT + 1:
                return


def _is_hidden(attributes: Any) -> bool:
    return attributes.get("hidden") in ("1", "true")
