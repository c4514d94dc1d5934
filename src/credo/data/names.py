"""What a column's name hints at. The values decide; a name only settles a close call."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from credo.core.rule import Direction


@lru_cache(maxsize=10_000)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case and without accents, split at marks, capitals and digits."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", " ", name)
    letters = "".join(
        c for c in unicodedata.normalize("NFD", spaced) if not "\u0300" <= c <= "\u036f"
    )
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters).casefold()))


def _any_word(*lines: str) -> Callable[[str], bool]:
    """A test of whether any of a name's words matches one of these patterns."""
    pattern = re.compile("|".join(" ".join(lines).split()))
    return lambda name: any(map(pattern.fullmatch, words_of(name)))


def _whole_name(*lines: str) -> Callable[[str], bool]:
    pattern = re.compile("|".join(" ".join(lines).split()))
    return lambda name: bool(pattern.fullmatch("".join(words_of(name))))


_PEOPLE = (
    "user|visitor|customer|shopper|player|patient|subject|participant|person|pupil|student|unit"
    "|account|member|client|nutzer|benutzer|kunde|kunden|utilisateur|usuario|cliente|paciente"
)
_GROUPS = (
    "store|shop|school|class|clinic|hospital|site|cent(?:er|re)|village|household|cluster|team"
    "|company|geo|market|city|region|filiale|schule|ecole|magasin|tienda|escuela"
)
_SUFFIX = "(?:id|uuid|key|no|nr|num|number|nummer|code)"

names_person = _whole_name(
    rf"(?:{_PEOPLE}){_SUFFIX}? id(?:{_PEOPLE}) \w*(?:{_PEOPLE}|device|cookie|anonymous)id",
    "uid usubjid subjid",
)
names_group = _whole_name(rf"(?:{_GROUPS})(?:{_SUFFIX}|name)?")
_names_key = _any_word("u?u?id guid (?:session|order|event|store|visit)id")
_names_exposed = _whole_name("exposed assigned enrolled nutzer total samplesize")
names_row_number = _whole_name(r"index unnamed\d+ row(?:no|num|number|id|names?)? obs nr no")
_names_traffic = _any_word("n trials sessions visits exposures traffic impressions besuche visitas")
names_people = _any_word(
    "(?:user|visitor|customer|shopper|player|patient|subject|participant|member|unique)s",
    "recipients people besucher visiteurs utilisateurs visitantes usuarios",
    "visitatori utenti bezoekers gebruikers посетители пользователи 访客数? 用户数 訪問者数?",
)
names_frequency = _whole_name(
    "(?:row|user|unit|record)?counts? cnt n num len size freq frequency weights? wt rows",
    "(?:n|num|numberof)?(?:users|units|patients|people|rows|visitors)",
    "anzahl haufigkeit effectif nombre frequence frecuencia cantidad conteo aantal",
    "количество 人数 件数 频数",
)
names_time = _any_word(
    "date day week month period timestamp datetime ts dt ds datum tag woche monat jour semaine",
    "fecha dia semana data giorno dag дата день 日期 日付",
)
names_period = _whole_name(
    r"(?:test|experiment|exp|entry|signup)?(?:day|week|month|period|phase|date|hour)(?:no|num|number|index)?",
    "tag woche monat jour semaine dia semana giorno dag день",
)
names_clock = _any_word("hour hours hr minute time stunde heure hora")
names_amount = _any_word("revenue sales spend profit gmv amount value cost umsatz usd eur gbp")
names_entry = _any_word(r"(?:assign|enrol|expos|random|enter|entry|bucket|first|start)\w*")
names_aftermath = _any_word(
    r"last latest end ended exit left (?:churn|cancel|conver|purchas|updat|modif|complet)\w*",
    r"death died dropout discharge paid refund\w* return\w* renew\w* expir\w* letzte\w* fin",
)
_names_variant = _any_word(
    r"page url path screen layout template variant variation version creative banner headline",
    "price discount offer dose model flow step seite pagina",
)
names_plumbing = _any_word("bucket hash slot shard build server host batch")
names_pair = _any_word(r"pairs? paar paire block match\w* twins?")
names_spread = _any_word("sd std stdev stddev var variance stdabw standardabweichung")
names_metric = _whole_name("metric(?:name)? kpi measure goal event(?:name)?")
names_event_kind = _whole_name(
    "(?:event|action|activity)(?:name|type|kind)? type kind name ereignis evento evenement"
)
names_average = _any_word(
    "rate ratio avg average mean per pct percent share cvr ctr arpu aov median p latency"
)
names_baseline = _any_word(
    r"past last pre prior previous before baseline base bl initial age year yob height tenure sex",
    "gender male female alter edad vorher",
)
_names_gain = _any_word(
    r"conver\w+ purchase\w* bought buy\w* orders? won wins? success\w* revenue sales spend profit",
    r"gmv paid clicks? clicked ctr cvr signup\w* subscribed retention retained activated",
    r"cured passed recovered survived respon(?:ded|der) umsatz bestellungen gekauft",
)
names_goal = _any_word(
    r"conver\w+ purchase\w* bought buy orders? paid payment signup\w* subscribed? booking booked"
)
_names_loss = _any_word(
    r"latency ms errors? crash\w* churn\w* cancel\w* refund\w* bounce\w* unsubscribe\w* pain",
    r"deaths? died mortality infections? relapse\w* fail\w* complaints? abandon\w* lost",
    "exacerbations? seizures?",
)
_names_relief = _any_word(
    "free no non not without zero avoided prevented relief reduction drop saved resolved fixed",
    "until before between to since",
)
_is_neutral = _any_word(
    r"\d+ d day total sum n num count is has any rate avg mean per user amount score page load",
    "usd eur gbp net gross",
)
_ENDPOINT = "(?:os|pfs|dfs|rfs|efs|dss|ttp|tte|surv|survival|overallsurvival|fu|followup|event)"
_LENGTH = "(?:time|days|weeks|months|years|duration)"
_FATE = "(?:event|death|dead|died|deceased|alive|relapsed?|recurrence|progressed|churn(?:ed)?)"
_GOAL = r"(?:conver(?:ted|sion)|purchased?|cancel\w*|fail(?:ed|ure))"
_CENSORED = "(?:cnsr|cens|censor(?:ed|ing)?|zensiert|censure)"
names_censoring = _whole_name(f"(?:is|was|right|{_ENDPOINT}|{_LENGTH})?{_CENSORED}(?:flag|status)?")
names_reached = _whole_name(f"(?:is|has)?{_GOAL}")
names_wait = _whole_name(f"{_LENGTH}(?:to|until)(?:first)?(?:{_FATE}|{_GOAL}|progression)")
names_survivor = _any_word(r"alive living surviv(?:ed|or) retained active still free lebt")
names_status = _whole_name(
    rf"(?:is|has|vital|{_ENDPOINT})?(?:status|evt|fustat|outcome|delta|{_FATE})(?:flag|observed)?",
    f"{_ENDPOINT} observed progression ereignis evenement",
)
names_length = _any_word(
    f"{_LENGTH} day week month year tenure lifetime aval futime tte zeit dauer"
)
names_other_time_unit = _any_word("(?:second|sec|minute|min|hour|hr|week|wk|month|mo|year|yr)s?")
names_survival_time = _whole_name(
    f"(?:{_ENDPOINT}|tenure)?{_LENGTH} {_ENDPOINT} aval tenure lifetime"
)
_names_result = _any_word("outcome result status response ergebnis resultat resultado")
names_failures = _any_word(r"no non not without un\w+ed fail\w* lost nicht kein\w* sin")


def direction_of(name: str) -> Direction | None:
    """Only where every word is understood: crash_free and rage_clicks mean the opposite of one."""
    words = [word for word in words_of(name) if not _is_neutral(word)]
    if words and all(map(_names_gain, words)):
        return "higher"
    return "lower" if words and all(map(_names_loss, words)) else None


def suggests_harm(metric: str) -> bool:
    """Whether a metric as written, such as churned or status=died, seems to count a bad thing."""
    is_inverted = re.search(r"<|!=|=\s*(?:0|false|no?)\b", metric, re.IGNORECASE)
    return _names_loss(metric) and not (is_inverted or _names_relief(metric) or _names_gain(metric))


def is_direction_in_doubt(stated: Direction | None, *texts: str | None) -> bool:
    """Whether the default, that higher is better, goes against a metric's name or formula."""
    return stated is None and any(map(suggests_harm, filter(None, texts)))


def names_outcome(name: str) -> bool:
    return _names_result(name) or _names_gain(name) or _names_loss(name)


def names_variant(name: str) -> bool:
    """By its last telling word, so that landing_page is one and page_viewer is not."""
    words = [word for word in words_of(name) if word not in ("name", "title", "type", "shown")]
    return _names_variant(" ".join(words[-1:]))


def names_moment(name: str) -> bool:
    return names_entry(name) or names_clock(name) or words_of(name)[-1:] == ("at",)


def names_size(name: str) -> bool:
    is_count = _names_traffic(name) or names_people(name) or names_frequency(name)
    return is_count or _names_exposed(name)


def names_id(name: str) -> bool:
    return names_person(name) or _names_key(name)


def names_unit(name: str) -> bool:
    """Whether it could hold the ids of what was randomised: people, or groups such as stores."""
    return names_id(name) or names_group(name)


def names_no_event(name: str) -> bool:
    """Whether a yes in a column of this name may mean that the event did not happen."""
    return names_censoring(name) or names_survivor(name)
