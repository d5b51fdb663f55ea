"""Says in plain words why an IMAP or SMTP server could not be talked to, and what to try."""

import ssl
from typing import Literal

from agent.connectors.errors import RetryLater
from agent.connectors.server import Server

Protocol = Literal["IMAP", "SMTP"]

_USUAL_PORTS = {"IMAP": "993 with imaps://, or 143 with imap://", "SMTP": "465 with smtps://, or 587 with smtp://"}
# By OpenSSL's X509_V_ERR codes.
_CERTIFICATE_FAULTS = {
    (62, 64): "it is for another name. Use the server name that your mail provider gives",
    (9, 10): "it has expired, or is not valid yet. Tell whoever runs that server",
}
_UNKNOWN_ISSUER = "no known authority vouches for it. An admin can name your own authority in SSL_CERT_FILE"


def unreachable(server: Server, protocol: Protocol, error: BaseException, *, greeted: bool) -> RetryLater:
    """`greeted` is whether the server had answered in that protocol, so that its port is known to be right."""
    cause, place = _first_cause(error), f"{server.host}:{server.port}"
    advice = f"Check the port: {protocol} is usually {_USUAL_PORTS[protocol]}."
    if isinstance(cause, ssl.SSLCertVerificationError):
        why = next((why for codes, why in _CERTIFICATE_FAULTS.items() if cause.verify_code in codes), _UNKNOWN_ISSUER)
        return RetryLater(f"The certificate of {server.host} is not trusted: {why}.")
    if isinstance(cause, ssl.SSLError) and any(
        word in (cause.reason or "") for word in ("ALERT", "UNSUPPORTED", "DH_")
    ):
        return RetryLater(f"{place} and I found no version of TLS that we both accept. Tell whoever runs that server.")
    if greeted:
        what = "stopped answering" if isinstance(cause, TimeoutError) else "closed the connection"
        return RetryLater(f"The {protocol} server {place} {what}.")
    if isinstance(cause, ssl.SSLError):
        return RetryLater(f"{place} does not start with TLS, as {protocol.lower()}s:// expects. {advice}")
    if isinstance(cause, ConnectionRefusedError):
        return RetryLater(f"{place} takes no connections: it is down, or the port is wrong. {advice}")
    if isinstance(cause, OSError) and not isinstance(cause, ConnectionError):
        return RetryLater(f"No answer came from {place}: it is down, or the port is wrong. {advice}")
    tls = "" if server.security == "tls" else ", or it expects TLS from the start"
    return RetryLater(f"{place} did not answer as an {protocol} server{tls}. {advice}")


def _first_cause(error: BaseException) -> BaseException:
    """The libraries wrap the error of the socket, or of TLS, in their own."""
    cause = error.__cause__ or error.__context__
    return _first_cause(cause) if isinstance(cause, OSError) and not isinstance(error, ssl.SSLError) else error
