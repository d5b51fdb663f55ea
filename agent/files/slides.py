"""Reads a PowerPoint file's slides in the order shown, with their tables and notes. Hidden slides are left out."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from agent.files.content import Content, gather, row
from agent.files.limits import MAX_PAGES

_DECK = "ppt/presentation.xml"


def read_slides(archive: ZipFile) -> Content:
    related = _related(archive, _DECK)
    listed = fromstring(archive.read(_DECK)).iterfind("{*}sldIdLst/{*}sldId")
    slides = [related[value] for slide in listed for name, value in slide.items() if name.endswith("}id")]
    content = gather(
        line for number, part in enumerate(slides[:MAX_PAGES], 1) for line in _slide(archive, part, number)
    )
    return replace(content, cut=content.cut or len(slides) > MAX_PAGES)


def _slide(archive: ZipFile, part: str, number: int) -> list[str]:
    slide = fromstring(archive.read(part))
    if slide.get("show") in ("0", "false"):
        return []
    lines = list(_lines(slide))
    for other in _related(archive, part).values():
        if "/notesSlides/" in other and (notes := list(_lines(fromstring(archive.read(other))))):
            lines += ["[Notes]", *notes]
        elif "/diagrams/data" in other:  # SmartArt keeps its words in a part of its own.
            lines += _lines(fromstring(archive.read(other)))
    return [f"[Slide {number}]", *lines] if lines else []


def _related(archive: ZipFile, part: str) -> dict[str, str]:
    """The parts that this one refers to, by id. The numbers in their names say nothing of order or ownership."""
    folder, name = posixpath.split(part)
    links = fromstring(archive.read(f"{folder}/_rels/{name}.rels"))
    paths = {link.attrib["Id"]: posixpath.join("/", folder, link.attrib["Target"]) for link in links}
    return {key: posixpath.normpath(path).lstrip("/") for key, path in paths.items()}


def _lines(element: Element) -> Iterator[str]:
    for child in element:
        tag = child.tag.rpartition("}")[2]
        if tag == "tr":
            yield row(" ".join(_lines(cell)) for cell in child.iterfind("{*}tc"))
        elif tag == "p":
            # A word or a number may be split over several runs, so nothing goes between them.
            runs = (run for run in child if run.get("type") != "slidenum")
            text = "".join("\n" if run.tag.endswith("}br") else run.findtext("{*}t", "") for run in runs)
            if text.strip():
                yield text
        elif tag != "Fallback":
            yield from _lines(child)
