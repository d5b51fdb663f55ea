"""How much of a file is read, and how much time and memory that may take."""

MAX_BYTES = 30 * 2**20
MAX_UNZIPPED = 100 * 2**20
MAX_PAGES = 200
"""Pages of a PDF, or slides."""
MAX_TEXT = 100_000
MAX_SCANS = 4
"""Pages of one PDF that come back as pictures."""
MAX_SIDE = 1500
MAX_PIXELS = 25_000_000

MAX_MEMORY = 512 * 2**20
FILE_SECONDS = 10
CALL_SECONDS = 20
CHILDREN = 4
CHILDREN_PER_CALL = 2
"""Fewer than `CHILDREN`, so that one mail with many files cannot hold up every other mail."""
