"""The `demo` verb."""

from importlib import resources
from pathlib import Path

from credo.core.errors import CredoError
from credo.core.writing import PathLike, write_atomically
from credo.lifecycle.result import Run
from credo.lifecycle.run import run

_TABLES = ("markets.csv", "checkout.csv", "trial_look_1.csv", "trial_look_2.csv")
_FILES = ("experiment.toml", *_TABLES, "logs.toml", "metrics.toml", "assignments.csv", "events.csv")


def demo(folder: PathLike = "credo-demo") -> Run:
    """Write a simulated example to a folder, run it, and leave its report there.

    The folder also gets a simulated pair of assignments and events, which logs.toml analyses,
    and two looks at a simulated survival trial.

    Parameters
    ----------
    folder
        Where to write it. Files that you have changed there are kept.

    Returns
    -------
    Run
        The result of each step of the example. Its report is report.html in the folder.

    Examples
    --------
    >>> print(credo.demo("my-demo").analyze)
    Ship one_page.
    ...
    """
    home = Path(folder).expanduser()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CredoError(
            f"Cannot make the folder {home}: {error.strerror}. Name another."
        ) from None
    if any(home.iterdir()) and not all((home / name).exists() for name in _TABLES):
        raise CredoError(f"{home} holds other files. Name a new folder.")
    for name in _FILES:
        if not (home / name).exists():
            write_atomically(
                home / name, (resources.files("credo") / "example" / name).read_bytes()
            )
    return run(home / _FILES[0], report=home / "report.html")
