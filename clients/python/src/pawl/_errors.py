"""What the client raises. Every attribute has a default, so that each survives pickling."""


class PawlError(Exception):
    """The base of all that follow."""


class Unreachable(PawlError):
    """The server could not be started or reached. A request may still have got through."""


class RequestError(PawlError):
    """The server answered a request with an error. `status` is HTTP's."""

    def __init__(self, detail: str, status: int = 0) -> None:
        super().__init__(detail)
        self.status = status


class NestedCall(PawlError):
    """A guarded function made a call that would have to wait for that function to return."""


class RunFailed(PawlError):
    """A transition was let through, but the run then stopped short in `state`, with the outcome `cause`."""

    def __init__(self, detail: str, state: str = "", cause: str | None = None) -> None:
        super().__init__(detail)
        self.state, self.cause = state, cause


class CallError(PawlError):
    """A call did not succeed. Its `str()` is all that a model may be told."""


class Refused(CallError):
    """The call did not run. `outcome` is pawl's, such as `denied`, `budget` or `timeout`.

    `rules` names those that objected, and `reasons` has every objection. They are for people.
    """

    def __init__(
        self, told: str, outcome: str = "denied", rules: tuple[str, ...] = (), reasons: tuple[str, ...] = ()
    ) -> None:
        super().__init__(told)
        self.outcome, self.rules, self.reasons = outcome, rules, reasons


class Pending(CallError):
    """The call had not started when `wait` ran out. `request` is set if it needs approval."""

    def __init__(self, told: str, request: str | None = None) -> None:
        super().__init__(told)
        self.request = request


class CallFailed(CallError):
    """The call ran, and failed, timed out, or gave an invalid result, as `outcome` says."""

    def __init__(self, told: str, outcome: str = "failed", took_effect: bool = False) -> None:
        super().__init__(told)
        self.outcome, self.took_effect = outcome, took_effect


class OutcomeUnknown(CallError):
    """The journal can't say whether the call took effect. `call` is its id, for `resolve`."""

    def __init__(self, told: str, call: str = "") -> None:
        super().__init__(told)
        self.call = call
