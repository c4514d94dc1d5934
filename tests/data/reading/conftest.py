import pytest

from credo.data.reading import Column, Dialect, read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read():
    """Rows of the columns given as name=kind: by default, a label `arm` and a number `x`."""

    def read(*sources, sheet=None, decimal=None, date_order=None, **kinds):
        kinds = kinds or {"arm": "label", "x": "number"}
        layout = {name: Column(name, kind) for name, kind in kinds.items()}
        table = read_table(sources, layout, dialect=Dialect(sheet, decimal, date_order))
        return table.frame.collect().rows()

    return read
