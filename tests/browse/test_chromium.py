"""The site in a real browser, opened from disk."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import write_note
from memctl.site import build
from memctl.site.folder import address
from sites import MARKUP, ODD_NOTE, SAID, SECRET, dreamed, text_of

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
    home = {"HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags, env=os.environ | home)


@pytest.fixture
def site(tmp_path):
    memory = dreamed(tmp_path)
    write_note(memory.root, "notes/odd.md", ODD_NOTE, description=MARKUP)
    return build(memory, tmp_path / "a site #1")


@pytest.fixture
def tab(browser, site):
    """The front page. A test fails if any page logs an error or asks for anything outside the site."""
    context = browser.new_context(offline=True)
    tab, requests, errors = context.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto(site.index.as_uri())
    yield tab
    context.close()
    assert not errors
    assert all(url.startswith(site.index.parent.as_uri()) for url in requests)


def test_from_the_front_page_to_the_evidence_and_back_by_links(tab):
    expect(tab.locator(".lead")).to_contain_text("support for 1 of")
    expect(tab.locator(".chart rect.supported")).to_have_count(1)
    tab.get_by_role("link", name="Wiki", exact=True).click()
    tab.locator(".graph").get_by_role("link", name="staging").locator("circle").click()
    expect(tab.locator(".backlinks")).to_contain_text("deploys")
    expect(tab.locator("mark")).to_be_hidden()
    tab.get_by_role("button", name="supported").click()
    expect(tab.locator("mark:visible")).to_have_text(SAID)
    tab.keyboard.press("Escape")
    tab.get_by_role("link", name="correct").click()
    change = tab.locator(".change:target")
    for selector, words in {"del": "5432", "ins": "6432", "mark": SAID, "code": "memctl undo"}.items():
        expect(change.locator(selector).first).to_contain_text(words)


def test_search_and_evidence_by_keyboard_alone(tab):
    tab.keyboard.press("/")
    tab.keyboard.type("cafe zurich\n")
    expect(tab.locator("#results mark")).to_have_text(["Café", "Zürich"])
    expect(tab.locator("#results a")).to_have_text(MARKUP)
    tab.get_by_role("searchbox").fill("(nothing*")
    expect(tab.get_by_role("status")).to_contain_text("No page holds")
    tab.get_by_role("searchbox").fill("backups TAPE")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("staging")
    for key in ("Tab", "Enter", "Tab", "Enter"):  # the skip link, then the first verdict
        tab.keyboard.press(key)
    expect(tab.locator("mark:visible")).to_have_text(SAID)
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("button", name="supported")).to_be_focused()


def test_on_a_phone_every_page_fits_and_text_stays_text(tab, site):
    tab.set_viewport_size({"width": 360, "height": 700})
    for file in site.index.parent.rglob("*.html"):
        tab.goto(file.as_uri())
        assert tab.evaluate("[document.documentElement.scrollWidth, window.ran, document.images.length]") == [
            360,
            None,
            0,
        ], file.name
    tab.goto((site.index.parent / address("notes/odd.md")).as_uri())
    expect(tab.locator(".prose")).to_contain_text(f"Raw {MARKUP} stays text.")
    assert tab.locator(".prose a").evaluate_all("links => links.map(a => a.href)") == ["https://example.invalid/"]
    assert SECRET not in text_of(site)
    colours = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
