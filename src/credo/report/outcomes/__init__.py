"""How a trial speaks of each kind of outcome."""

from credo.core.protocol import Protocol
from credo.report.outcomes.base import Wording
from credo.report.outcomes.count import CountWording
from credo.report.outcomes.time_to_event import TimeToEventWording

__all__ = ["Wording", "wording_of"]
_WORDINGS = {"count": CountWording, "time_to_event": TimeToEventWording}


def wording_of(protocol: Protocol) -> Wording:
    return _WORDINGS.get(protocol.outcome.kind, Wording)(protocol)
