"""Each verb's signature and docstring become its flags and its help."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

import credo
from credo.cli.output import Output
from credo.core.errors import CredoError
from credo.core.options import Option, options_of
from credo.core.progress import progress
from credo.report.document import printable

EXAMPLES = {
    "plan": [
        '--baseline 0.1 --effect "between(0%, 8%)" --target 0.7 --daily-units 5000',
        'visits.csv --metric "sum(spend)" --unit user --date day --effect 5% --target 0.8',
        '--sd 4 --effect "normal(0.4, 0.5)" --n 400 1600 6400',
        '--median 12 --effect "ratio(0.7, 0.45, 1.08)" --accrual 24 --follow-up 12 --target 0.7',
    ],
    "protocol": ["plan.json --report protocol.html --save-markdown protocol.md"],
    "monitor": [
        "daily.csv --metric orders --totals visitors --date date --horizon 140000",
        'visits.csv --metric "sum(spend)" --unit user --date day --plan plan.json --markdown',
    ],
    "analyze": [
        "checkout.csv --arm variant --metric converted revenue",
        "--counts control=100/1000 treatment=125/1000",
        'adtte.xpt --arm TRTP --control Placebo --metric "hazard(AVAL, CNSR=0)"',
        "assignments.csv --event-log events.csv --unit user_id --date exposed_at --event-date at "
        '--window 7d --metric "any(event=purchase)"',
    ],
    "stress": [
        'result.json --bias "normal(0, 0.005)"',
        '--estimate 0.8 --se 0.09 --prior "normal(0, 1)" --bias "normal(0, 0.3)"',
        "--ratio 1.5 --interval 1.1 2.0 --measure odds",
        "units.csv --metric spend --covariate age past_spend --category country",
    ],
    "pool": ["history.csv --scale log_ratio --backtest --save-prior next.json"],
    "run": ["experiment.toml --report report.html"],
    "init": ["checkout.csv", "assignments.csv events.csv"],
    "demo": ["my-demo"],
}
_OPTIONS, _OUTPUT = Group("Options", sort_key=0), Group("Output", sort_key=1)


def _count(token: Token) -> float:
    """Takes 50,000 and 2e3. A fraction goes through for the verb to refuse; cyclopts rounds it."""
    grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", token.value)
    try:
        number = float(token.value.replace(",", "") if grouped else token.value)
    except ValueError:
        raise CredoError(f"{token.value!r} is not a whole number.") from None
    return int(number) if number.is_integer() else number


def _flag(option: Option, group: Group) -> inspect.Parameter:
    kind: Any = option.kind
    variadic = option.place == "files"

    def counts(_: type, tokens: Sequence[Token]) -> float | list[float]:
        return [_count(token) for token in tokens] if option.many else _count(tokens[0])

    settings = Parameter(
        help=option.help,
        group=group,
        negative=(),
        consume_multiple=True if option.many and not variadic else None,
        show_default=option.default not in (None, False),
        json_list=False,
        converter=counts if kind is int else None,
    )
    annotation = list[kind] if option.many and not variadic else kind
    place = {
        "files": inspect.Parameter.VAR_POSITIONAL,
        "file": inspect.Parameter.POSITIONAL_ONLY,
        "flag": inspect.Parameter.KEYWORD_ONLY,
    }[option.place]
    if variadic:
        return inspect.Parameter(option.name, place, annotation=Annotated[annotation, settings])
    optional = annotation | None if option.default is None else annotation
    return inspect.Parameter(
        option.name, place, default=option.default, annotation=Annotated[optional, settings]
    )


def command(name: str) -> Callable[..., None]:
    verb = getattr(credo, name)
    own = options_of(verb)
    outputs = [] if name == "init" else options_of(Output)
    outputs = [o for o in outputs if o.name not in {each.name for each in own}]
    outputs = [o for o in outputs if o.name != "exit_code" or name in ("monitor", "run")]

    def run(*files: str, **given: Any) -> None:
        output = Output(**{o.name: given.pop(o.name) for o in outputs if o.name in given})
        output.check()
        with progress(f"credo {name}"):
            result = verb(*files, **given)
            output.write_files(result)
        if outputs:
            output.show(result)
            output.exit(result)
        else:
            print(*map(printable, str(result).split("\n")), sep="\n")

    flags = [_flag(o, _OPTIONS) for o in own] + [_flag(o, _OUTPUT) for o in outputs]
    run.__doc__ = (verb.__doc__ or "").partition("\n")[0]
    vars(run)["__signature__"] = inspect.Signature(flags)
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
