"""The `credo` command. This module imports little, so that Ctrl-C is handled from the start."""

import sys
from collections.abc import Sequence

from credo.cli.interrupts import stopping_at_ctrl_c


def main(arguments: Sequence[str] | None = None) -> None:
    with stopping_at_ctrl_c():
        from credo.cli.app import execute

        refusal = execute(sys.argv[1:] if arguments is None else arguments)
    if refusal is not None:  # only here is it known that no interrupt lay behind it
        print(f"credo: {refusal}", file=sys.stderr)
        raise SystemExit(2)
