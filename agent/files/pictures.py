"""Turns a picture into a small, upright JPEG without its metadata."""

import base64
import io

from PIL import Image, ImageOps

from agent.files.content import Content, Unread
from agent.files.limits import MAX_PIXELS, MAX_SIDE


def read_picture(data: bytes) -> Content:
    Image.MAX_IMAGE_PIXELS = None  # The size is checked below, once a JPEG has been told to decode at a smaller one.
    picture = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF"))
    picture.draft("RGB", (MAX_SIDE, MAX_SIDE))
    if picture.width * picture.height > MAX_PIXELS:
        raise Unread("it is too large a picture")
    ImageOps.exif_transpose(picture, in_place=True)
    return Content(images=(data_url(picture),))


def data_url(picture: Image.Image) -> str:
    if picture.mode.startswith("I"):  # Converting a scanner's 16-bit greys would clip nearly all of them to white.
        picture = picture.point(lambda grey: grey / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    # JPEG has no transparency, and without paper behind it black writing would lie on black.
    paper = Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    saved = io.BytesIO()
    paper.save(saved, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(saved.getvalue()).decode()}"
