"""The notebooks run, and results and charts display themselves in them."""

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from scripts.manual.notebooks import NOTEBOOKS, as_page, finished

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def test_the_three_ideas_each_have_a_notebook():
    names = {path.stem for path in NOTEBOOKS}
    assert names >= {"assurance-and-power", "hidden-bias", "summaries-of-uplift"}


@each_notebook
def test_a_notebook_has_a_title_and_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.cells[0].cell_type == "markdown" and notebook.cells[0].source.startswith("# ")
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_shows_results_as_html_and_charts_as_images(path):
    outputs = [output for cell in finished(path).cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    displays = [output.data for output in outputs if "data" in output]
    # Only credo's own results have this class, so a data frame does not count.
    assert any("mathjax_ignore" in display.get("text/html", "") for display in displays)
    charts = [display for display in displays if "Figure size" in display["text/plain"]]
    assert charts and all("image/png" in chart for chart in charts)


def test_a_notebook_becomes_a_page_with_its_outputs():
    outputs = [
        new_output("stream", text="1 < 2\n"),
        new_output("display_data", {"text/html": "<p>Ship b.</p>", "text/plain": "unseen"}),
        new_output("display_data", {"image/png": "UE5H", "text/plain": "<Figure>"}),
    ]
    cells = [new_markdown_cell("# Idea\n\nWords."), new_code_cell("result", outputs=outputs)]
    page, pictures = as_page("idea", new_notebook(cells=cells))
    assert page.startswith("# Idea\n") and pictures == {"idea-1.png": b"PNG"}
    for part in ('href="idea.ipynb"', "1 &lt; 2", "<p>Ship b.</p>", 'src="idea-1.png"'):
        assert part in page
    assert "unseen" not in page


@pytest.mark.slow
def test_long_work_shows_progress_in_a_notebook_and_leaves_nothing_behind():
    code = (
        "import time\nfrom credo.core.progress import progress\n"
        "with progress('Waiting'):\n    time.sleep(3)"
    )
    shown = []

    class Watching(NotebookClient):
        def process_message(self, message, *others):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *others)

    (cell,) = Watching(new_notebook(cells=[new_code_cell(code)])).execute().cells
    assert any("Waiting" in text for text in shown)
    assert [output.data for output in cell.outputs] == [{"text/plain": ""}]
