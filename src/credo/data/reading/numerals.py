"""The grammar of a number as people write it, as Polars expressions on text."""

from collections.abc import Iterable

import polars as pl

_CURRENCY = (
    r"(?:us|[acr]|ca|au|nz|hk)?\p{Sc}|usd|eur|gbp|chf|jpy|cny|cad|aud|nzd|inr|brl|mxn"
    r"|sek|nok|dkk|pln|czk|huf|zar|kr\.?|zł|kč"
)
_DIGITS = r"[0-9.,](?:[0-9.,\s'\u2019]*[0-9.,])?(?:e[+-]?[0-9]+)?"
_SHAPE = rf"^(?:[+-]?{_DIGITS}%?|{_DIGITS}-|\({_DIGITS}%?\)|\({_DIGITS}\)%)$"
_TYPED = r"^[0-9]\.[0-9]{17}e"  # how objects.cell_text writes a cell that held a real number


def tidy(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().str.to_lowercase()


def dissect(texts: pl.Series) -> pl.DataFrame:
    """Each text's currency and percent sign, and its value under each decimal mark (or null)."""
    text = tidy(pl.col("text")).str.replace_all("[\u2212\u2013]", "-")
    bare, digits = pl.col("bare"), pl.col("digits")
    sign = pl.when(bare.str.contains(r"^[-(]|-$")).then(-1.0).otherwise(1.0)
    return (
        pl.LazyFrame({"text": texts})
        .with_columns(
            currency=text.str.extract(_CURRENCY, 0),
            percent=text.str.contains("%", literal=True),
            bare=text.str.replace(rf"\s*(?:{_CURRENCY})\s*", "").str.replace_all(
                r"\s*([-+()%])\s*", "$1"
            ),
        )
        .with_columns(digits=pl.when(bare.str.contains(_SHAPE)).then(bare.str.extract(_DIGITS, 0)))
        .with_columns(
            (sign * _value(digits, mark) / pl.when("percent").then(100).otherwise(1)).alias(mark)
            for mark in ".,"
        )
        .with_columns(word=pl.when(bare == "-").then(bare).otherwise(text))
        .collect()
    )


def any_is_number(texts: Iterable[str]) -> bool:
    """Under either decimal mark."""
    parts = dissect(pl.Series(list(texts), dtype=pl.String))
    return bool(parts.select(pl.coalesce(".", ",").is_not_null().any()).item())


def needs(mark: str) -> pl.Expr:
    """Whether a dissected text is a number under this decimal mark alone."""
    return pl.col(mark).is_not_null() & pl.col("," if mark == "." else ".").is_null()


def decimal_marks(parts: pl.DataFrame) -> list[str]:
    """The marks that dissected texts give evidence of."""
    return [mark for mark in ".," if parts.select(needs(mark).any()).item()]


def _value(digits: pl.Expr, mark: str) -> pl.Expr:
    group = rf"[{',' if mark == '.' else '.'}\s'\u2019]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs}"
    valid = digits.str.contains(rf"^(?:\d*(?:[{mark}]\d*)?(?:e.*)?|(?:{grouped})(?:[{mark}]\d*)?)$")
    plain = digits.str.replace_all(group, "").str.replace(",", ".", literal=True)
    chosen = pl.when(digits.str.contains(_TYPED)).then(digits).when(valid).then(plain)
    return chosen.cast(pl.Float64, strict=False)
