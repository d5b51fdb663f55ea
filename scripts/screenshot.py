"""Takes the pictures in docs/images from the running demo. Run it with `make screenshot`."""

import asyncio
import io
import tempfile

from PIL import Image
from playwright.async_api import expect

from tests.support.browser import CHROMIUM, NO_CHROMIUM, ROOT, browsing, button, card, demo

IMAGES = ROOT / "docs" / "images"
# Each card's subject, and the button that shows that it is the kind that we want.
CARDS = {"Launch announcement": "Sources", "Conference badges": "Fill in", "Renewal for next year": "Send “Yes”"}
GAP = 12


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with demo(folder) as url, browsing(url, 1320, 842) as page:
            for subject, label in CARDS.items():
                await expect(button(card(page, subject), label)).to_be_attached()
            await expect(page.locator(".working")).to_be_empty()
            await page.screenshot(path=IMAGES / "demo.png")
            await page.set_viewport_size({"width": 1160, "height": 1200})
            shots = [Image.open(io.BytesIO(await card(page, subject).screenshot())) for subject in CARDS]
    side_by_side(shots).save(IMAGES / "drafts.png")


def side_by_side(shots):
    step, height = max(each.width for each in shots) + GAP, max(each.height for each in shots)
    picture = Image.new("RGB", (step * len(shots) + GAP, height + 4 * GAP), "#0f1f36")
    for place, shot in enumerate(shots):
        left = GAP + place * step
        picture.paste("white", (left, GAP, left + shot.width, height + 3 * GAP))
        picture.paste(shot, (left, 2 * GAP))
    return picture


if __name__ == "__main__":
    if not CHROMIUM:
        raise SystemExit(NO_CHROMIUM)
    asyncio.run(main())
