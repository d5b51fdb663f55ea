"""How much of a mail is read. Each limit is far above real mail, and bounds the time and memory that one can take."""

from dataclasses import dataclass

from agent.mail.message import Unreadable

MAX_BYTES = 100 * 2**20
MAX_PARTS = 2000
MAX_DEPTH = 40
MAX_HEADER_BYTES = 2 * 2**20
MAX_HTML_DEPTH = 2000
MAX_MARKUP = 3_000_000
"""Characters of text and HTML that are looked at, not counting embedded pictures."""
MAX_ELEMENTS = 100_000
MAX_TEXT = 500_000

CUT = "[The rest of this mail is too long to show.]"


@dataclass
class Allowance:
    """How much of each limit one mail has left. Mails attached to it draw on the same allowance."""

    parts: int = MAX_PARTS
    header_bytes: int = MAX_HEADER_BYTES
    searched: int = 8 * MAX_BYTES
    unwrapped: int = 2 * MAX_BYTES
    markup: int = MAX_MARKUP
    elements: int = MAX_ELEMENTS
    style_checks: int = 3_000_000
    winmail_values: int = 200_000

    @property
    def cut_short(self) -> bool:
        return self.markup < 0 or self.elements < 0

    def check(self, depth: int = 0) -> None:
        if self.parts < 0:
            raise Unreadable(f"it has more than {MAX_PARTS:,} parts")
        if self.header_bytes < 0:
            raise Unreadable(f"its headers are larger than {MAX_HEADER_BYTES // 2**20} MB")
        if depth > MAX_DEPTH:
            raise Unreadable(f"its parts are nested more than {MAX_DEPTH} deep")
        if self.searched < 0 or self.unwrapped < 0:
            raise Unreadable("its parts are nested too deeply for its size")
        if self.style_checks < 0:
            raise Unreadable("its HTML has too many style rules")
