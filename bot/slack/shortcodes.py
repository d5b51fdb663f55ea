"""Slack hands over an emoji as its name between colons, which would mean nothing in a mail."""

import re

from emoji import emojize

# Links come first, so that they are passed over. So are times and ratios, such as 1:100:5.
_CODE = re.compile(r"\w://\S+|(?<!\d):([a-z0-9_+-]{1,60}):(?::skin-tone-([2-6]):)?(?![A-Za-z0-9])")
_TONES = "🏻🏼🏽🏾🏿"


def with_emoji(text: str) -> str:
    """A workspace's own emoji stays as it is."""

    def one(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        for name in (found[1], found[1].replace("-", "_")):
            if (symbol := emojize(f":{name}:", language="alias")) != f":{name}:":
                return symbol[0] + _TONES[int(found[2]) - 2] + symbol[1:].removeprefix("\ufe0f") if found[2] else symbol
        return found[0]

    return _CODE.sub(one, text)
