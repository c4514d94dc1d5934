"""The `credo` command."""

from credo.cli.app import main

__all__ = ["main"]
