import pytest

from tests.support.providers import folder_box, hosted_box, imap_box


@pytest.fixture(params=["imap", "folder", "gmail", "microsoft", "microsoft-shared"])
async def box(request, imap_port, tmp_path):
    """Every provider in turn. A test narrows it with `parametrize("box", [...], indirect=True)`."""
    openers = {"imap": lambda: imap_box(imap_port), "folder": lambda: folder_box(tmp_path)}
    async with openers.get(request.param, lambda: hosted_box(request.param))() as box:
        yield box
