"""Each verb's signature and docstring become its flags and its help."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

import credo
from credo.cli.groups import option_groups
from credo.cli.output import Output
from credo.core.errors import CredoError
from credo.core.mentions import as_flag
from credo.core.options import Option, options_of
from credo.core.progress import progress

# Each command's example arguments, and what they do.
EXAMPLES = {
    "plan": {
        '--baseline 0.1 --effect "between(0%, 8%)" --target 0.7 --daily-units 5000': (
            "Size a test on a 10% rate, for a 70% chance that it declares a win"
        ),
        'visits.csv --metric "sum(spend)" --unit user --date day --effect 5% --target 0.8': (
            "Take the baseline, the variance and the traffic from past data"
        ),
        '--sd 4 --effect "normal(0.4, 0.5)" --n 400 1600 6400': (
            "Compare three sample sizes for a mean"
        ),
        '--median 12 --effect "ratio(0.7, 0.45, 1.08)" --accrual 24 --follow-up 12 --target 0.7': (
            "Size a survival trial from an earlier trial's hazard ratio"
        ),
    },
    "protocol": {
        "plan.json --report protocol.html --save-markdown protocol.md": (
            "Write up a plan that was saved with credo plan --json"
        ),
    },
    "monitor": {
        "daily.csv --metric orders --totals visitors --date date --horizon 140000": (
            "Check a running test from its daily totals"
        ),
        'visits.csv --metric "sum(spend)" --unit user --date day --plan plan.json --markdown': (
            "Apply a saved plan, and print a summary for a ticket"
        ),
    },
    "analyze": {
        "checkout.csv --arm variant --metric converted revenue": (
            "Analyse a file with one row per user. The first metric decides"
        ),
        "--counts control=100/1000 treatment=125/1000": (
            "Compare two conversion rates without a file"
        ),
        'adtte.xpt --arm TRTP --control Placebo --metric "hazard(AVAL, CNSR=0)"': (
            "Compare survival times in a trial"
        ),
        "assignments.csv --event-log events.csv --unit user_id --date exposed_at --event-date at "
        '--window 7d --metric "any(event=purchase)"': (
            "Find from an event log who bought within 7 days of entering the test"
        ),
    },
    "stress": {
        'result.json --bias "normal(0, 0.005)"': (
            "Stress a result that was saved with credo analyze --json"
        ),
        '--estimate 0.8 --se 0.09 --prior "normal(0, 1)" --bias "normal(0, 0.3)"': (
            "Start from an estimate and its standard error"
        ),
        "--ratio 1.5 --interval 1.1 2.0 --measure odds": (
            "Start from a published odds ratio and its 95% interval"
        ),
        "units.csv --metric spend --covariate age past_spend --category country": (
            "Judge a comparison that was not randomised, from its rows"
        ),
    },
    "pool": {
        "history.csv --scale relative --backtest --save-prior next.json": (
            "Learn from past tests, check the forecasts, and save a prior for the next"
        ),
    },
    "run": {"experiment.toml --report report.html": "Run every step, and write one report"},
    "init": {
        "checkout.csv": "Start an experiment file from an export",
        "assignments.csv events.csv": "Start one from a table of assignments and an event log",
    },
    "demo": {"my-demo": "Write the example to the folder my-demo, and run it"},
}


# Probabilities and shares, which may be typed as 80% as well as 0.8.
_SHARES = frozenset(
    [
        "alpha",
        "cap",
        "dropout",
        "futility",
        "harm",
        "level",
        "looks",
        "predictive_futility",
        "relevant_threshold",
        "robust",
        "target",
        "threshold",
        "variance_removed",
    ]
)


def flag_of(option: Option) -> str:
    """The option as --help lists it."""
    return as_flag(option.name, None) if option.place == "flag" else option.name.upper()


def needs_a_value(command: str, option: Option) -> str:
    return (
        f"{flag_of(option)} needs a value after it. Run `credo {command} --help` to see what it "
        "takes."
    )


def _outputs(name: str) -> list[Option]:
    """The shared output options that apply to a command."""
    if name == "init":
        return []
    left_out = {option.name for option in options_of(getattr(credo, name))}
    if name not in ("monitor", "run"):
        left_out.add("exit_code")
    return [option for option in options_of(Output) if option.name not in left_out]


def all_options(name: str) -> list[Option]:
    return [*options_of(getattr(credo, name)), *_outputs(name)]


def _with_flags(text: str, options: Sequence[Option]) -> str:
    """A docstring's text, with the options that it names in backticks spelled as flags."""
    flags = {option.name: flag_of(option) for option in options}
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), text)


def _description(verb: Callable[..., Any]) -> str:
    """The docstring up to its first section, with each paragraph on one line to be wrapped."""
    opening = re.split(r"\n\w+\n-+\n", inspect.getdoc(verb) or "")[0]
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in opening.split("\n\n"))


def _count(flag: str, token: Token) -> float:
    """Takes 50,000 and 2e3. A fraction goes through for the verb to refuse; cyclopts rounds it."""
    grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", token.value)
    try:
        number = float(token.value.replace(",", "") if grouped else token.value)
    except ValueError:
        raise CredoError(
            f"{flag} must be a whole number, such as 5000, not {token.value!r}."
        ) from None
    return int(number) if number.is_integer() else number


def _share(flag: str, token: Token) -> float:
    percent = re.fullmatch(r"(100|\d?\d(?:\.\d+)?) ?%", token.value)
    try:
        return float(f"{percent[1]}e-2" if percent else token.value)  # 97.5 / 100 would round
    except ValueError:
        raise CredoError(
            f"{flag} must be a number such as 0.8, or a percentage from 0% to 100%, not "
            f"{token.value!r}."
        ) from None


def _converter(option: Option) -> Callable[..., float | list[float]] | None:
    """For the numbers that people type in ways that cyclopts would refuse."""
    if option.kind is not int and not (option.kind is float and option.name in _SHARES):
        return None
    read = _count if option.kind is int else _share

    def converted(_: type, tokens: Sequence[Token]) -> float | list[float]:
        numbers = [read(flag_of(option), token) for token in tokens]
        return numbers if option.many else numbers[0]

    return converted


def _flag(option: Option, group: Group, text: str) -> inspect.Parameter:
    kind: Any = option.kind
    variadic = option.place == "files"
    settings = Parameter(
        help=text,
        group=group,
        negative=(),
        consume_multiple=True if option.many and not variadic else None,
        show_default=option.default not in (None, False) and "default" not in text,
        json_list=False,
        converter=_converter(option),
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
    own, outputs = options_of(verb), _outputs(name)
    options, groups = [*own, *outputs], option_groups(name, own, outputs)

    def run(*files: str, **given: Any) -> None:
        if empty := [option for option in own if given.get(option.name) == []]:
            raise CredoError(needs_a_value(name, empty[0]))
        output = Output(**{o.name: given.pop(o.name) for o in outputs if o.name in given})
        output.check()
        with progress(f"credo {name}"):
            result = verb(*files, **given)
            output.write_files(result)
            text = output.text(result)
        print(text, end="")
        output.exit(result)

    flags = [_flag(o, groups[o.name], _with_flags(o.help, options)) for o in options]
    run.__doc__ = _with_flags(_description(verb), options)
    vars(run)["__signature__"] = inspect.Signature(flags)
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
