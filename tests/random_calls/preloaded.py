"""Import what any call but `simulate` may need, once, in the process from which calls are forked.

Nothing here may run a Polars query, because its threads do not survive a fork.
"""

import pkgutil
from importlib import import_module

import credo
import tests.random_calls.isolation  # noqa: F401

for module in pkgutil.walk_packages(credo.__path__, "credo."):
    if not any(part in module.name for part in ("simulat", "bayesian_stats", "__main__", "engine")):
        import_module(module.name)
