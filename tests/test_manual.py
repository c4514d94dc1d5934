"""The manual's examples run, and say what the manual says."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

from credo.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def _check_console(text, capsys):
    for line, expected in re.findall(r"^\$ credo (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        command, _, target = line.partition(" > ")
        main(shlex.split(command))
        printed = capsys.readouterr().out
        if target:
            Path(target).write_text(printed, "utf-8")
        else:
            assert doctest.OutputChecker().check_output(expected, printed, FLAGS), printed


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("```(console|pycon)", p.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples(page, in_demo_folder, capsys):
    names = {}
    for language, name, text in BLOCK.findall(page.read_text("utf-8")):
        if name:
            Path(name).write_text(text, "utf-8")
        elif language == "console":
            _check_console(text, capsys)
        elif language == "pycon":
            test, said = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0), []
            doctest.DocTestRunner(optionflags=FLAGS).run(test, out=said.append, clear_globs=False)
            assert not said, "".join(said)
            names = test.globs


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(
                    r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE
                )
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "make_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"]()
