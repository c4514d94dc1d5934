"""Which rows or units of a large table make its sample."""

import math

import polars as pl

FEWEST_ROWS, FEWEST_UNITS = 50_000, 20_000
_ROWS_PER_ROOT = 20  # a sample of 20 sqrt(N) rows holds 200 of every N/2 pairs of rows


def sampled_share(size: int, fewest: int = FEWEST_ROWS) -> float:
    """It never rises with the size, so a table's sample lies within that of its first rows."""
    wanted = max(fewest, _ROWS_PER_ROOT * math.sqrt(size))
    return wanted / size if size > 2 * wanted else 1.0


def is_drawn(lot: pl.Expr, share: float) -> pl.Expr:
    return pl.lit(True) if share == 1 else lot.hash() < int(share * (2**64 - 1))
