"""Take the README's picture of the demo's report. Needs chromium on PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import credo

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        credo.demo(folder)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1085})
        page.goto(Path(folder, "report.html").as_uri())
        page.screenshot(path=Path(__file__).parent.parent / "docs" / "report.png")
