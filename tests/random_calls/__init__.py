"""Seeded random calls to every verb, in search of tracebacks, impossible numbers and slow corners.

Run `python -m tests.random_calls --help`. Each verb has a module whose function `call` draws its
options, so a new option of a verb belongs there too.
"""
