"""Walks a mail's parts for what a person would see: the text, the mails inside it, invitations and files."""

import mimetypes
import re
from dataclasses import dataclass, field, replace

from agent.mail.charsets import clean, decode, one_line
from agent.mail.limits import CUT, MAX_MARKUP, MAX_PARTS, Allowance
from agent.mail.links import Link
from agent.mail.pgp import ENCRYPTED, without_armour
from agent.mail.smime import signed_content
from agent.mail.structure import Part
from agent.mail.transfer import without_uuencoded
from agent.mail.winmail import open_winmail

_SIGNATURE = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature|application/applefile")
_PICTURE_DATA = re.compile(rb"""(?<=["'(=])data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=%\r\n]*+""")
# A tag that can be read as ASCII is wrong if it claims UTF-16.
META_CHARSET = re.compile(rb"""(?i)<meta[^<>]{0,200}?charset=["']?(?!utf-16|unicode)([\w-]+)""")
_MAILS = ("message/rfc822", "message/global")
_REPORTS = ("delivery-status", "disposition-notification", "feedback-report", "rfc822-headers", "global-headers")


@dataclass
class Body:
    allowance: Allowance
    with_links: bool = False
    texts: list[str] = field(default_factory=list)
    calendars: list[str] = field(default_factory=list)
    mails: list[Part] = field(default_factory=list)
    """Parts that hold a mail, not yet opened."""
    files: list[tuple[str, Part]] = field(default_factory=list)
    hidden: str = ""
    links: list[Link] = field(default_factory=list)
    coloured_answers: list[str] = field(default_factory=list)
    _started: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)

    def add(self, part: Part, *, resource: bool = False) -> None:
        """A `resource` is a part, such as a logo, that is there for the HTML beside it to use."""
        if part.type == "multipart/encrypted":
            self.texts.append(ENCRYPTED)
        elif part.type == "application/pgp-encrypted" and part.content(100).lstrip().startswith(b"Version:"):
            self.texts.append(ENCRYPTED)  # Exchange turns multipart/encrypted into multipart/mixed.
        elif part.type == "multipart/alternative":
            self._alternatives(part)
        elif part.children:
            root = _root(part) if part.type == "multipart/related" else None
            for child in part.children:
                self.add(child, resource=root is not None and child is not root)
        elif part.type.endswith("pkcs7-mime") or part.name.lower() == "smime.p7m":
            self._smime(part)
        elif part.type.endswith("ms-tnef") or part.name.lower() == "winmail.dat":
            self._winmail(part)
        elif part.type in _MAILS or part.name.lower().endswith(".eml"):
            self.mails.append(part)
            if part.name or part.attached:
                self.files.append((part.name or "Forwarded message.eml", part))
        elif part.type in ("text/calendar", "application/ics") or part.name.lower().endswith(".ics"):
            self.calendars.append(self._decoded(part, unfold=True))
            if part.name:
                self.files.append((part.name, part))
        elif _is_body_text(part, first=not self._started and not self.files) and not (resource and _is_frame(part)):
            self._text(part)
        elif name := _shown_name(part, resource):
            self.files.append((name, part))

    def _alternatives(self, part: Part) -> None:
        """The text comes from the richest version, as a mail program shows that one. Files count in any version."""
        versions: list[Body] = []
        poorest_first = sorted(part.children, key=lambda child: any(p.type == "text/html" for p in child.walk()))
        for child in reversed(poorest_first):
            version = Body(self.allowance, self.with_links)
            if not (child.type == "text/plain" and not child.name and any(earlier.texts for earlier in versions)):
                version.add(child)
            versions.append(version)
        self.hidden += "".join(version.hidden for version in versions)
        # A plain version is often made from the HTML by a program, hidden text and all.
        hidden = _squeezed(self.hidden)[:60]
        shown = (v.texts for v in versions if v.texts and (v.hidden or not hidden or hidden not in _squeezed(v.text)))
        self.texts += next(shown, [])
        seen = set()
        for version in reversed(versions):
            self.calendars += version.calendars
            self.mails += version.mails
            self.links += version.links
            self.coloured_answers += version.coloured_answers
            self.files += [file for file in version.files if (file[0], len(file[1].body)) not in seen]
            seen |= {(name, len(file.body)) for name, file in version.files}

    def _smime(self, part: Part) -> None:
        if content := signed_content(part.content()):
            inner = part.inner(self.allowance, content)
            if inner.headers.fields or not part.name or part.name.lower() == "smime.p7m":
                self.add(inner)
                return
        if part.name.lower() in ("", "smime.p7m"):
            self.texts += [ENCRYPTED] if part.body else []
        else:
            self.files.append((part.name, part))

    def _winmail(self, part: Part) -> None:
        found, inside = open_winmail(part, self.allowance), Body(self.allowance, self.with_links)
        if found.text:
            inside.add(found.text)
        # Outlook usually sends the same words as plain text too.
        if _squeezed(inside.text[:1000])[:30] not in _squeezed(self.text[:10_000]):
            self.texts += inside.texts
            self.links += inside.links
        self.hidden += inside.hidden
        for file in found.files:
            self.add(file)
        if not found.whole or not (found.text or found.files or self.texts):
            self.files.append((part.name or "winmail.dat", part))

    def _take_out_files(self, part: Part) -> Part:
        """Returns the text without the uuencoded files that are written into it."""
        text, files = without_uuencoded(part.content(), MAX_PARTS)
        self.allowance.parts -= len(files)
        self.allowance.check()
        charset = part.parameters.get("charset", "")
        for name, content in files:
            file = part.holding(content, "application/octet-stream", name=decode(name, charset))
            self.files.append((file.name or "unnamed", file))
        return replace(part.holding(text, part.type), parameters=part.parameters) if files else part

    def _text(self, part: Part) -> None:
        part = self._take_out_files(part) if part.type == "text/plain" else part
        text, self._started = self._decoded(part), True
        if part.type == "text/html" or re.match(r"(?i)\s*<(?:!doctype html|html[ >])", text[:200]):
            from agent.mail.html import render  # lxml and tinycss2 are slow to import, and plain mail needs neither.

            rendered = render(text, self.allowance, with_links=self.with_links)
            text, self.hidden = rendered.text, self.hidden + rendered.hidden[:200]
            self.links += rendered.links
            self.coloured_answers += rendered.coloured_answers
        elif part.type == "text/enriched":
            text = re.sub(r"<(<)|<param>[^<]*</param>|</?[\w-]{1,60}>", r"\1", text)
        elif part.parameters.get("format", "").lower() == "flowed":
            text = _unflow(text, delete_space=part.parameters.get("delsp", "").lower() == "yes")
        text = without_armour(text)
        if text.strip(" \t\n\xa0\u200b\ufffc"):
            self.texts.append(text.rstrip().lstrip("\n"))
        if self.allowance.cut_short and CUT not in self.texts:
            self.texts.append(CUT)

    def _decoded(self, part: Part, *, unfold: bool = False) -> str:
        if self.allowance.cut_short:
            return ""
        label = part.parameters.get("charset", "").partition("(")[0]
        if part.type == "text/html":
            data = _PICTURE_DATA.sub(b"", part.content(), count=10_000)
            if label.lower() in ("", "us-ascii") and (meta := META_CHARSET.search(data, 0, 4096)):
                label = meta[1].decode()
        else:
            data = part.content(4 * MAX_MARKUP)
        room = self.allowance.markup
        self.allowance.markup -= len(data)
        # Calendar lines are folded by bytes, even in the middle of a character.
        data = re.sub(rb"\r?\n[ \t]", b"", data[:room]) if unfold else data[:room]
        return clean(decode(data, label))


def _is_body_text(part: Part, *, first: bool) -> bool:
    if part.type not in ("text/plain", "text/html", "text/enriched", "text/markdown"):
        return False
    if not part.name:
        return not part.attached or first
    # A few programs give the body itself a name.
    return first and not part.attached and (part.depth == 0 or "content-disposition" in part.headers)


def _is_frame(part: Part) -> bool:
    return part.type == "text/html" and "content-id" in part.headers


def _shown_name(part: Part, resource: bool) -> str:
    """The file name to show, which is empty for signatures, machine-readable reports and decorative pictures."""
    if _SIGNATURE.fullmatch(part.type) or part.name.lower() == "smime.p7s":
        return ""
    if part.name:
        return part.name
    if part.type.endswith(_REPORTS) or part.type in ("text/x-amp-html", "text/watch-html", "application/smil"):
        return ""
    if not part.attached and (resource or (part.type.startswith("image/") and "content-id" in part.headers)):
        return ""
    located = one_line(part.headers.get("content-location"), 255).rpartition("/")[2]
    return located or f"unnamed{mimetypes.guess_extension(part.type) or ''}"


def _root(related: Part) -> Part:
    start = related.parameters.get("start")
    return next((p for p in related.children if p.headers.get("content-id") == start), related.children[0])


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text)


def _unflow(text: str, *, delete_space: bool) -> str:
    """Joins the soft line breaks of format=flowed text (RFC 3676)."""
    paragraphs: list[tuple[int, list[str]]] = []
    soft = False
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth, content = len(line) - len(content), content.removeprefix(" ")
        signature = content == "-- "
        if not soft or signature or paragraphs[-1][0] != depth:
            paragraphs.append((depth, []))
        soft = content.endswith(" ") and not signature
        paragraphs[-1][1].append(content[:-1] if soft and delete_space else content)
    return "\n".join(f"{'>' * depth}{' ' if depth else ''}{''.join(pieces)}" for depth, pieces in paragraphs)
