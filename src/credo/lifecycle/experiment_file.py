"""Read an experiment file, and report all that is wrong with it at once."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, get_args

from credo.analysis.analyze import analyze
from credo.core import beliefs
from credo.core.errors import CredoError, listed, one_of, several, suggestion
from credo.core.mentions import Spelling, spelled
from credo.core.options import Option, options_of
from credo.core.rule import Rule
from credo.core.storage import is_json_name
from credo.core.words import is_url
from credo.core.writing import PathLike
from credo.data.definitions import TABLE, read_definitions
from credo.data.metrics import split_direction, stated_direction
from credo.data.reading.files import STDIN
from credo.data.reading.folders import exists
from credo.data.reading.toml_files import read_toml
from credo.monitoring.monitor import monitor
from credo.planning.plan import plan
from credo.pooling.pool import pool
from credo.sensitivity.stress import stress

VERBS: dict[str, Callable[..., Any]] = {
    "pool": pool,
    "plan": plan,
    "analyze": analyze,
    "monitor": monitor,
    "stress": stress,
}
FORMAT_VERSION = 1
RULE_KEYS = ("threshold", "margin", "direction")
SHARED_KEYS = (*RULE_KEYS, *beliefs.ANALYSIS_PRIORS, "scale", "level", "unit_name")
POOLED = "pool"  # as a belief: what [pool] learns
CHOOSE = "choose"  # as in control = { choose = ["a", "b"] }: a choice that is still open
_PATH_KEYS = ("file", "save_prior", "append_to", "plan", "event_log", "definitions", "save_sql")
_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int, float), "a whole number, without quotes"),
    float: ((int, float), "a number, without quotes"),
    str: ((str, int, float, date, datetime), "text in quotes"),
}


@dataclass
class ExperimentFile:
    """Each table holds a verb's keywords, with its files under `file`."""

    path: Path
    text: str
    title: str
    shared: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)  # the keys that init left open
    is_monitored: bool = False  # then the table named analyze holds the keywords of `monitor`

    @property
    def judging_verb(self) -> str:
        return "monitor" if self.is_monitored else "analyze"


def _options(verb: str) -> dict[str, Option]:
    options = options_of(VERBS[verb])
    files = [option for option in options if option.place != "flag"]
    flags = {option.name: option for option in options if option.place == "flag"}
    return {"file": replace(files[0], many=files[-1].many), **flags}


def toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")


def as_key(verb: str) -> Spelling:
    """Options as keys of the file. A message may name another verb's, which has its own table."""

    def spell(name: str, value: Any) -> str:
        homes = [each for each in (verb, *VERBS) if name in _options(each)]
        table = f"[{homes[0]}] " if homes and name not in SHARED_KEYS else ""
        return f"{table}{name}" + ("" if value is None else f" = {toml(value)}")

    return spell


class _Checker:
    """Settles each value, and keeps a list of problems in place of raising the first."""

    def __init__(self, folder: Path, has_pool: bool) -> None:
        self.folder, self.has_pool = folder, has_pool
        self.problems: list[str] = []
        self.choices: dict[str, list[Any]] = {}

    def table(
        self, where: str, given: Mapping[str, Any], options: Mapping[str, Option]
    ) -> dict[str, Any]:
        spellings = {option.name: key for key, option in options.items()} | {k: k for k in options}
        settled: dict[str, Any] = {}
        for name, value in given.items():
            key = spellings.get(name.replace("-", "_"))
            try:
                if key is None:
                    raise CredoError(f"This key is not known here.{self._hint(name, options)}")
                if key in settled:
                    raise CredoError(f"{key} is given twice. Keep only one of them.")
                if isinstance(value, dict) and isinstance(value.get(CHOOSE), list):
                    self.choices[key] = value[CHOOSE]
                else:
                    settled[key] = self._value(key, value, options[key])
            except CredoError as error:
                is_named = str(error).startswith(f"{name} ")
                self.problems.append(f"{where}{'' if is_named else f'{name}: '}{error}")
        return settled

    @staticmethod
    def _hint(name: str, options: Mapping[str, Option]) -> str:
        if name == "title":
            return " It belongs at the top of the file, above the first table."
        if homes := [f"[{verb}]" for verb in VERBS if name in _options(verb)]:
            homes = [home for home in homes if home != "[monitor]" or "[analyze]" not in homes]
            return f" It belongs under {' or '.join(homes)}."
        return (
            suggestion(name, [*options, *VERBS, "title"])
            or f" The keys allowed here are {listed(options, 40)}."
        )

    def _value(self, key: str, value: Any, option: Option) -> Any:
        if isinstance(value, dict) and option.by_name:
            return {k: self._belief(key, v) if option.belief else v for k, v in value.items()}
        if isinstance(value, list) and option.many:
            return [self._single(key, item, option) for item in value]
        return self._single(key, value, option)

    def _single(self, key: str, value: Any, option: Option) -> Any:
        if option.kind not in _KINDS:
            return one_of(key, value, get_args(option.kind))
        types, wanted = ((str,), "a path in quotes") if key in _PATH_KEYS else _KINDS[option.kind]
        if type(value) not in types:
            raise CredoError(f"It must be {wanted}, not {value!r}.")
        if key in _PATH_KEYS:
            return self._path(value)
        if key in RULE_KEYS:
            Rule(**{key: value})
        if option.belief and option.by_name:
            name, belief = beliefs.name_and_belief(value)
            return f"{name}: {self._belief(key, belief, may_pool=False)}"
        if option.belief:
            return self._belief(key, value)
        return str(value) if option.kind is str and not option.numeric else value

    def _path(self, text: str) -> str:
        return text if is_url(text) or text == STDIN else str(self.folder / Path(text).expanduser())

    def _belief(self, key: str, value: Any, may_pool: bool = True) -> Any:
        if value == POOLED and may_pool:
            if not self.has_pool:
                raise CredoError(
                    f'"{POOLED}" stands for the prior that is learnt from past experiments, but '
                    "the file has no [pool] table. Add one, or write the belief out."
                )
        elif isinstance(value, str) and is_json_name(value):
            return self._path(value)  # read later, since [pool] may be about to save it
        elif not (value == "design" and key in ("prior", "compare_priors")):
            beliefs.distribution(key, value)
        return value


def _fold_monitor(found: ExperimentFile, problems: list[str]) -> None:
    """[monitor] takes the place of [analyze], and has all of its keys."""
    if (own := found.tables.pop("monitor", None)) is not None:
        table, found.is_monitored = found.tables.setdefault("analyze", {}), True
        for key in (key for key in table if key not in _options("monitor")):
            problems.append(
                f"[analyze] {key}: This option does not apply to a monitored test, and the file "
                "has a [monitor] table. Leave it out."
            )
        for key in (key for key in own if table.setdefault(key, own[key]) != own[key]):
            problems.append(
                f"[monitor] {key}: This key has a different value under [analyze]. State it once, "
                "in either table."
            )


def _share(found: ExperimentFile, problems: list[str]) -> None:
    """What is planned and what is analysed must be one rule, wherever it is written."""
    for verb in ("plan", "analyze"):
        table = found.tables.get(verb, {})
        for key in [key for key in table if key in SHARED_KEYS]:
            value = table.pop(key)
            if found.shared.setdefault(key, value) != value:
                problems.append(
                    f"[{verb}] {key}: It is {value!r} here but {found.shared[key]!r} elsewhere in "
                    "the file, and all steps must use the same value. State it once, at the top "
                    "of the file."
                )


def _share_direction(found: ExperimentFile) -> None:
    """The deciding metric's own direction is the plan's too, and no other metric's."""
    table = found.tables.get("analyze", {})
    defined = read_definitions(table.get("definitions") if "metric" in table else None)
    metrics = [
        (split_direction(text)[0], stated_direction(text, defined))
        for text in several(table.get("metric"))
    ]
    if metrics and (own := metrics[0][1]):
        if usual := found.shared.get("direction"):
            table["metric"] = [f"{name}:{direction or usual}" for name, direction in metrics]
        found.shared["direction"], table["direction"] = own, None
        found.choices.pop("direction", None)


def _reads_rows(table: Mapping[str, Any], found: ExperimentFile) -> bool:
    """Without a file, the metric of [stress] is one of the analysis's, by name."""
    has_rows = any(not is_json_name(name) for name in several(table.get("file")))
    return has_rows or table is found.tables.get("analyze")


def _share_definitions(found: ExperimentFile, own: object, problems: list[str]) -> None:
    """The file's own [metrics] change those of any shared file, for each step that reads rows."""
    tables = [found.tables[verb] for verb in ("plan", "analyze", "stress") if verb in found.tables]
    shared = several(found.tables.get("analyze", {}).get("definitions"))
    used = [text for t in tables for key in ("metric", "guardrail") for text in several(t.get(key))]
    try:
        if own and not isinstance(own, dict):
            raise CredoError(
                f"The name {TABLE} is kept for tables that define metrics, such as "
                f"[{TABLE}.revenue]. Did you mean metric?"
            )
        for table in (table for table in tables if "metric" in table and _reads_rows(table, found)):
            if given := [*several(table.get("definitions", shared)), *several(own or None)]:
                read_definitions(given)
                table["definitions"] = given
    except CredoError as error:
        raise CredoError.of_many(f"{found.path} cannot be run:", [*problems, str(error)]) from None
    for name in own if isinstance(own, dict) and "metric" not in found.choices else []:
        if not any(f"{text}:".startswith(f"{name}:") for text in used):
            problems.append(
                f"[{TABLE}.{name}]: No metric or guardrail has this name, so the definition would "
                f"not be used.{suggestion(name, map(str, used))} List it under [analyze], or "
                "delete the table."
            )


def _gaps(found: ExperimentFile, written: Mapping[str, Any]) -> list[str]:
    tables, problems = found.tables, []
    if not tables:
        problems.append(
            "There is nothing to run. Add at least one of the tables [pool], [plan], [monitor], "
            "[analyze] and [stress]."
        )
    if "pool" in tables and not {"file", "history"} & set(written["pool"]):
        problems.append(
            '[pool] needs a file of past experiments. Add a line such as file = "history.csv".'
        )
    if "plan" in tables and "effect" not in written["plan"] and "pool" not in tables:
        problems.append(
            "[plan] needs to know what effect you expect. Add a line such as effect = "
            '"between(0%, 5%)", or add a [pool] table to learn it from past experiments.'
        )
    for name in several(tables.get("pool", {}).get("file")):
        if not exists(name):
            problems.append(
                f"[pool] file: The file {name} does not exist. Check the path, which starts from "
                f"the folder that holds {found.path.name}."
            )
    return problems


def read_experiment_file(source: PathLike) -> ExperimentFile:
    path = Path(source).expanduser()
    text, written = read_toml(path, "`credo init` writes an experiment file to start from.")
    if (version := written.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise CredoError(
            f"{path} has format version {version!r}, but this release of credo reads only version "
            f"{FORMAT_VERSION}. Upgrade credo to read it."
        )
    found = ExperimentFile(path, text, str(written.pop("title", path.stem)))
    own_metrics = written.pop(TABLE, None)
    checker = _Checker(path.parent, "pool" in written)
    tables = {
        verb: table for verb, table in written.items() if verb in VERBS and isinstance(table, dict)
    }
    top = {key: value for key, value in written.items() if key not in tables}
    strays = [k for k, v in top.items() if k in VERBS or (isinstance(v, dict) and CHOOSE not in v)]
    for name in strays:
        del top[name]
        hint = "" if name in VERBS else suggestion(name, VERBS)
        checker.problems.append(
            f"[{name}]: This is not a table that credo can read.{hint} The file may have one each "
            "of [pool], [plan], [monitor], [analyze] and [stress], and a [metrics.NAME] for each "
            "metric. The decision rule and the priors go above the first table."
        )
    with spelled(lambda name, _: name):  # each problem already starts with its table
        found.shared = checker.table(
            "", top, {k: o for k, o in _options("plan").items() if k in SHARED_KEYS}
        )
        for verb, table in tables.items():
            found.tables[verb] = checker.table(f"[{verb}] ", table, _options(verb))
    found.choices = checker.choices
    _fold_monitor(found, checker.problems)
    _share(found, checker.problems)
    _share_definitions(found, own_metrics, checker.problems)
    _share_direction(found)
    if problems := checker.problems + _gaps(found, tables):
        raise CredoError.of_many(f"{path} cannot be run:", problems)
    return found
