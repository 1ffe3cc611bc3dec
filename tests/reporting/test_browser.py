"""The report and its figures in Chromium: on a phone, and printed on A4."""

import json
import os
import re
import shutil
from dataclasses import replace

import pypdfium2
import pytest
from playwright.sync_api import sync_playwright

from crninfer.reporting.estimates import rows_of
from crninfer.reporting.wording import percent

PHONE = {"width": 390, "height": 844}
MARGINS = dict.fromkeys(("top", "right", "bottom", "left"), "2cm")
PRINTED = {"width": 643, "height": 971}  # what those margins leave of A4, in pixels
ANOMERS = [f"methyl 2,3,4,6-tetra-O-acetyl-{x}-D-glucopyranoside" for x in "αβ"]
UNBROKEN = "Tetrakistriphenylphosphinepalladium_oxidative_addition_complex"

# Text that lies outside the page, or outside the drawing or the scrolling box that holds it.
CUT_OFF = """() => {
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, range = new Range();
    range.selectNode(node);
    const frame = (node.parentElement.closest("svg, .scroll") ?? document.body).getBoundingClientRect();
    const outside = r => r.left < frame.left - 1 || r.right > Math.min(frame.right, innerWidth) + 1
      || r.top < frame.top - 1 || r.bottom > frame.bottom + 1;
    if (node.data.trim() && [...range.getClientRects()].some(outside)) found.push(node.data);
  }
  return found;
}"""
# Numbers that run over two lines.
BROKEN = """() => {
  const walker = document.createTreeWalker(document.querySelector("#reactions"), NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode())
    for (const match of walker.currentNode.data.matchAll(/\\d+\\.\\d+(e-?\\d+)?/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      if (range.getClientRects().length > 1) found.push(match[0]);
    }
  return found;
}"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
    with sync_playwright() as driver:
        yield (started := driver.chromium.launch(executable_path=program))
        started.close()


@pytest.fixture(scope="module", params=["long names", "arrhenius", "formula"])
def saved(request, make, fitted, tmp_path_factory):
    if request.param == "long names":
        a, b, c = map(json.dumps, [*ANOMERS, UNBROKEN])
        lines = [f"{a} -> {b}; 1", f"{b} + {c} -> {a} + {c}; 5.931e-5", f"2 {b} -> {c}; 0.5"]
        result = make(lines, runs=3, rival=[*lines[:2], f"{b} -> {c}; 0.5"])
        result = replace(result, conservation=(f"{a} + {b} + 2 {c}",))
    else:
        result = fitted(request.param).result
    result.save(folder := tmp_path_factory.mktemp("result"))
    return result, folder


@pytest.fixture
def page(browser, saved):
    with browser.new_context(viewport=PHONE, offline=True) as context:
        opened = context.new_page()
        opened.goto((saved[1] / "report.html").as_uri())
        yield opened


def squeezed(text):
    """Without what the ends of lines change. A PDF's reader takes a hyphen there for a soft one."""
    return re.sub(r"[\s\x02\ufffe-]", "", text)


def test_a_phone_shows_every_word_and_number_whole(page):
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(CUT_OFF) == page.evaluate(BROKEN) == []
    assert page.locator("h1").bounding_box()["y"] < PHONE["height"] / 4


def test_the_printed_page_holds_every_constant_probability_and_initial_value(page, saved):
    document = pypdfium2.PdfDocument(page.pdf(format="A4", margin=MARGINS))
    printed = squeezed("".join(sheet.get_textpage().get_text_bounded() for sheet in document))
    for row in rows_of(saved[0]):
        chance = "" if row.probability is None else percent(row.probability)
        assert squeezed(row.constant + row.interval + chance) in printed
    cells = page.locator("#initial td, #assumptions details:not(.unprinted) td").all_text_contents()
    assert cells and all(squeezed(cell) in printed for cell in cells)
    assert "Savethisfigure" not in printed and len(document) <= 6
    page.set_viewport_size(
        PRINTED
    )  # a browser may shrink a page that is too wide, which would hide the fault
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OFF) == page.evaluate(BROKEN) == []


def test_each_linked_drawing_stands_alone_with_whole_names(page, saved):
    page.set_viewport_size({"width": 1600, "height": 1200})
    for address in page.locator("a[href$='.svg']").evaluate_all("links => links.map(link => link.href)"):
        page.goto(address)
        assert page.evaluate(CUT_OFF) == []
        if address.endswith(("fit.svg", "residuals.svg", "network.svg")):
            text = squeezed("".join(page.locator("text").all_text_contents()))
            assert all(squeezed(name) in text for name in saved[0].data.columns)
    assert page.url.endswith(".svg")
