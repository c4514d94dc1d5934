import narwhals.stable.v2 as nw
import polars as pl
import pytest

from credo.core.errors import CredoError
from credo.data.queries import fetch


@pytest.mark.parametrize(
    ("message", "raised"), [("Query interrupted", KeyboardInterrupt), ("No room", CredoError)]
)
def test_ctrl_c_is_not_a_failed_query(message, raised, monkeypatch):
    def collect(*_, **__):
        raise RuntimeError(message)

    monkeypatch.setattr(nw.LazyFrame, "collect", collect)
    with pytest.raises(raised):
        fetch(nw.from_native(pl.LazyFrame({"x": [1]})))
