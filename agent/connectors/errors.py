"""The errors that providers raise. Each message is shown to a person, so it names the cause in plain words."""

ROUNDS_FOR_A_FAILING_MAIL = 10
"""After this many failed downloads a mail is reported as unreadable, so that later mail is not held up."""


class ConnectorError(Exception):
    pass


class RetryLater(ConnectorError):
    """Nothing happened, and the same call may work later."""


class Failing(RetryLater):
    """The provider had a server error on this request. Other requests may still work."""


class ReconnectNeeded(ConnectorError):
    """Nothing happened, and nothing will until a person renews the login."""


class Refused(ConnectorError):
    """Nothing happened, and the same call would be refused again."""


class OutcomeUnknown(ConnectorError):
    """A send was handed over and no answer came. It must not be repeated unasked."""
