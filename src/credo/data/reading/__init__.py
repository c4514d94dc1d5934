"""The one reader: files and in-memory tables become typed, named columns."""

from credo.data.reading.extending import extended
from credo.data.reading.frames import rereadable
from credo.data.reading.request import Column, Dialect, Request, holds_number
from credo.data.reading.spelling import fold
from credo.data.reading.table import NoRows, Table, column_names, read_table

__all__ = [
    "Column",
    "Dialect",
    "NoRows",
    "Request",
    "Table",
    "column_names",
    "extended",
    "fold",
    "holds_number",
    "read_table",
    "rereadable",
]
