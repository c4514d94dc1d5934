"""Where a command's result goes."""

import sys
from dataclasses import dataclass

from credo.core.errors import CredoError
from credo.core.result import Result
from credo.core.storage import check_report_name
from credo.report import describe
from credo.report.document import printable

_EXIT_CODES = {"ship": 10, "reject": 11, "futile": 12, "undecided": 13, "invalid": 14}


@dataclass(frozen=True, kw_only=True)
class Output:
    """These options choose what a command prints and which files it writes.

    Parameters
    ----------
    details
        Also print the assumptions, the methods and the tables that only analysts need.
    json
        Print the whole result as JSON, and nothing else.
    markdown
        Print the result in Markdown, to paste into a ticket.
    csv
        Print the main table as CSV.
    report
        Write a report to this HTML file, which works offline.
    plot
        Write the charts to this PNG, SVG or PDF file.
    chart
        The name of the chart that --plot writes, or all. By default it writes the main charts.
    exit_code
        Give the verdict as the exit code, for a scheduler: 0 for continue, 10 for ship, 11 for
        reject, 12 for futile, 13 for undecided and 14 for invalid. Bad input always exits with 2.
    """

    details: bool = False
    json: bool = False
    markdown: bool = False
    csv: bool = False
    report: str | None = None
    plot: str | None = None
    chart: str | None = None
    exit_code: bool = False

    def check(self) -> None:
        """Refuse before the work, not after it."""
        if self.json + self.markdown + self.csv > 1:
            raise CredoError("Only one of --json, --markdown and --csv can be printed. Choose one.")
        if self.chart and not self.plot:
            raise CredoError("--chart chooses what --plot writes. Add --plot with a file name.")
        if self.report:
            check_report_name(self.report)
        if self.plot:
            from credo.report.figures import image_kind

            image_kind(self.plot)

    def write_files(self, result: Result) -> None:
        if self.plot:
            from credo.report.figures import save

            save(result.plot(self.chart), self.plot)
        if self.report:
            result.save_report(self.report)

    def exit(self, result: Result) -> None:
        verdict = getattr(result, "verdict", None)
        if self.exit_code and verdict and verdict.decision in _EXIT_CODES:
            sys.stdout.flush()
            raise SystemExit(_EXIT_CODES[verdict.decision])

    def text(self, result: object) -> str:
        """All that is printed."""
        if not isinstance(result, Result):  # init gives only a few lines of advice
            return "".join(f"{printable(line)}\n" for line in str(result).split("\n"))
        if self.json:
            return f"{result.to_json()}\n"
        if self.markdown:
            return result.to_markdown(self.details)
        if self.csv:
            return result.to_csv()
        from credo.report import terminal

        footer = "" if self.details else "Add --details to see the assumptions and more figures."
        return terminal.for_stdout(describe(result), self.details, footer)
