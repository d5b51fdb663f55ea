"""Finds likely mistakes in a draft, for the reviewer to see before it is sent."""

import re

_PLACEHOLDER = re.compile(
    r"\[(?!sic]|\d+])[^\[\]\n@/]{2,60}](?!\()|\{\{[^{}\n]{1,60}}}|\{[A-Za-z_ ]{2,40}}|<[A-Z][A-Za-z _]{2,40}>"
    r"|\b(?:TODO|FIXME|X{3,})\b|_{4,}(?=[ .,])"
)
_PROMISE = re.compile(
    r"\b(?:I(?:'ve|’ve| have|'m|’m| am)?|we(?:'ve|’ve| have|'re|’re| are)?) "
    r"(?:also |just )?(?:attach|enclos)(?:e|ed|ing)?\b"
    r"|\b(?:find|see|is|are)\b[^.!?\n]{0,60}\b(?<!you )(?:attached|enclosed)\b|(?:^|[.!?] )(?:attached|enclosed)\b"
    r"|\(attached\)|\bin the attachment\b|\b(?:anbei|im anhang|angehängt|ci-jointe?s?|en pièces? jointes?|adjunto"
    r"|in allegato|em anexo|in de bijlage|bijgevoegd|w załączniku"
    r"|во вложении)\b|添付(?:し|いたし)ま|见附件|첨부(?:합|했|드립)",
    re.I | re.M,
)


def placeholders(*texts: str) -> list[str]:
    return list(dict.fromkeys(found for text in texts for found in _PLACEHOLDER.findall(text)))


def promises_attachment(body: str) -> bool:
    return bool(_PROMISE.search(body))
