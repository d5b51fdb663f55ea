"""Takes the armour off PGP that is written into a mail's text. No signature is checked, and nothing is decrypted."""

import re

ENCRYPTED = "[This mail is encrypted. Open it in your mail program to read it.]"

_ARMOUR = r"^-----BEGIN PGP %s-----[ \t]*\n(?:(?:\w+: .*|[A-Za-z0-9+/=]*)[ \t]*(?:\n|\Z))*+(?:-----END PGP %s-----|\Z)"
_MESSAGE, _SIGNATURE = (re.compile(_ARMOUR % (kind, kind), re.M) for kind in ("MESSAGE", "SIGNATURE"))
_SIGNED = re.compile(r"^-----BEGIN PGP SIGNED MESSAGE-----[ \t]*\n(?:(?:Hash|Charset|NotDashEscaped): .*\n)*\n?", re.M)


def without_armour(text: str) -> str:
    if "-----BEGIN PGP " not in text:
        return text
    before, *signed = _SIGNED.split(text)
    for piece in signed:
        words, *after = _SIGNATURE.split(piece, maxsplit=1)
        before += re.sub(r"(?m)^- ", "", words) + "".join(after)
    return _MESSAGE.sub(ENCRYPTED, before)
