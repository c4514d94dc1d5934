"""Run the notebooks, for their test and for the site, and turn a finished one into a page."""

import base64
import hashlib
import html
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
_PACKAGE = ROOT / "src" / "credo"
_CACHE = ROOT / "build" / "notebooks"
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def _fingerprint(path: Path) -> str:
    sources = [each for each in _PACKAGE.rglob("*") if each.is_file() and each.suffix != ".pyc"]
    digest = hashlib.sha256()
    for each in [path, ROOT / "pyproject.toml", *sorted(sources)]:
        digest.update(each.read_bytes())
    return digest.hexdigest()[:16]


def run(path: Path) -> NotebookNode:
    """The notebook with its outputs, run in a folder that holds the demo's files."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_PACKAGE / "example", folder, dirs_exist_ok=True)
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=600, record_timing=False, resources=resources).execute()
    return notebook


def finished(path: Path) -> NotebookNode:
    """Like `run`, but the last run is reused until the notebook or the package changes."""
    kept = _CACHE / f"{path.stem}.{_fingerprint(path)}.json"
    if not kept.exists():
        text = nbformat.writes(run(path))
        _CACHE.mkdir(parents=True, exist_ok=True)
        for stale in _CACHE.glob(f"{path.stem}.*.json"):
            stale.unlink()
        kept.write_text(text, "utf-8")
    return nbformat.read(kept, as_version=4)


def as_page(name: str, notebook: NotebookNode) -> tuple[str, dict[str, bytes]]:
    """Its Markdown, and the pictures that belong beside it, by file name."""
    blocks: list[str] = []
    pictures: dict[str, bytes] = {}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            blocks.append(cell.source)
            continue
        blocks.append(f"```python\n{cell.source}\n```")
        for output in cell.outputs:
            data = output.get("data", {})
            if data == {"text/plain": ""}:  # where a progress bar was
                continue
            if "image/png" in data:
                picture = f"{name}-{len(pictures) + 1}.png"
                pictures[picture] = base64.b64decode(data["image/png"])
                shown = f'<img src="{picture}" alt="The chart that the code above draws">'
            elif "text/html" in data:
                shown = data["text/html"]
            else:
                text = _COLOUR_CODE.sub("", output.get("text") or data.get("text/plain", ""))
                shown = f"<pre>{html.escape(text)}</pre>"
            blocks.append(f'<div class="output" tabindex="0">{shown}</div>')
    title, _, rest = "\n\n".join(blocks).partition("\n")
    download = f'<p><a href="{name}.ipynb" download>Download this notebook</a> to run it.</p>'
    return f"{title}\n\n{download}\n\n{rest}\n", pictures
