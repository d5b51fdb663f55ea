"""Takes the content out of an S/MIME signed-data structure. The signature is not checked.

asn1crypto does not fit: it refuses the cut-off mail that a search downloads, and its time grows with the square of the
number of chunks, which any sender can choose.
"""

_SIGNED_DATA = bytes.fromhex("2a864886f70d010702")
_CONSTRUCTED = 0x20
_MAX_CHUNKS = 500_000


def signed_content(data: bytes) -> bytes | None:
    """Returns None for encrypted or damaged data. Reads BER, as signers such as Outlook leave lengths open."""
    try:
        _, at, _ = _element(data, 0)  # ContentInfo
        _, start, at = _element(data, at)
        if data[start:at] != _SIGNED_DATA:
            return None
        # Into [0] and SignedData, over its version and digests, into encapContentInfo, over its type.
        for enter in (True, True, False, False, True, False):
            at = _element(data, at)[1] if enter else _after(data, at)
        tag, start, end = _element(data, at)
    except IndexError:
        return None
    return _octets(data, start, end) if tag == 0xA0 else None


def _element(data: bytes, at: int) -> tuple[int, int, int]:
    """The tag, and where the content starts and ends. An open length runs to the end of the data."""
    tag, length, start = data[at], data[at + 1], at + 2
    if length == 0x80:
        return tag, start, len(data)
    if length > 0x80:
        size = length - 0x80
        length, start = int.from_bytes(data[start : start + size]), start + size
    return tag, start, min(start + length, len(data))


def _after(data: bytes, at: int) -> int:
    """Finds where the element ends. An element of open length ends with two zero bytes."""
    depth = 0
    for _ in range(_MAX_CHUNKS):
        tag, start, end = _element(data, at)
        is_open = data[at + 1] == 0x80
        depth += 1 if is_open else -1 if tag == 0 else 0
        at = start if is_open else end
        if depth <= 0:
            break
    return at


def _octets(data: bytes, at: int, end: int) -> bytes:
    content = bytearray()
    for _ in range(_MAX_CHUNKS):
        if at + 2 > end or data[at] & ~_CONSTRUCTED != 0x04:
            break
        tag, start, stop = _element(data, at)
        if tag & _CONSTRUCTED:
            at = start
        else:
            content += data[start:stop]
            at = stop
    return bytes(content)
