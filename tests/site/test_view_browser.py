"""The viewer in Chromium. Each test visits its pages at both widths, in light and in dark."""

import re
import time
from itertools import product

import pytest

from onward.actions.save import save
from onward.actions.view.past import WAITED_FOR_TURNS
from tests.past import Transcript
from tests.site.browsing import chromium
from tests.site.busy import HOSTILE, long_session, work_in
from tests.site.sample import LOOKS_LIKE_MARKUP, furnish, opening, viewing

pytestmark = pytest.mark.browser

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 667}


@pytest.fixture
def shop(repo):
    return furnish(repo)


@pytest.fixture
def worked(shop):
    return work_in(shop)


@pytest.fixture
def tabs(shop, worked):
    """Now, in each setting in turn. A script's error, or a request outside the site, fails the test."""
    faults = []

    def each(tab, url):
        for screen, scheme in product((DESKTOP, PHONE), ("light", "dark")):
            tab.set_viewport_size(screen)
            tab.emulate_media(color_scheme=scheme)
            tab.goto(url)
            red = int(tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])
            assert (red < 128) == (scheme == "dark")
            yield tab

    with viewing(shop) as url, chromium() as browser:
        tab = browser.new_page(has_touch=True, permissions=["clipboard-read", "clipboard-write"])
        tab.route(re.compile(f"^(?!{re.escape(url)})"), lambda route: route.abort())
        tab.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        tab.on("request", lambda request: request.headers.get("referer") and faults.append("referer"))
        tab.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        tab.on("pageerror", lambda error: faults.append(error.message))
        yield each(tab, url)
    assert faults == []


def follow(tab, link):
    with tab.expect_navigation():
        link.click()
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def go(tab, room):
    follow(tab, tab.get_by_role("navigation", name="Rooms").get_by_role("link", name=room))


def search(tab, words):
    tab.keyboard.press("/")
    tab.keyboard.type(words)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


def is_in_view(tab, element):
    box = element.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= tab.viewport_size["height"]


def words(elements):
    return [" ".join(text.split()) for text in elements.all_text_contents()]


def test_the_first_screen_says_what_needs_me_and_what_is_under_way(tabs):
    for tab in tabs:
        for text in ("3 things need you", "Saturday peak", "2 of 5 done", "queue orders", "DNS change"):
            assert is_in_view(tab, tab.get_by_text(text).first), text
        assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
        assert "Note [" in tab.locator("pre.briefing").inner_text()
        tab.get_by_role("button", name="Copy onward pickup").click()
        tab.get_by_text("Copied").wait_for()
        assert re.fullmatch(r"onward pickup u\w{5}", tab.evaluate("navigator.clipboard.readText()"))


def test_every_open_item_is_found_with_whose_it_is(tabs):
    for tab in tabs:
        follow(tab, tab.get_by_role("link", name="Move checkout"))
        assert "from ops" in tab.locator(":target").inner_text()
        assert is_in_view(tab, tab.locator(":target"))
        assert words(tab.locator("#goal .steps .tag")) == ["Done", "Done", "Active", "Pending", "Pending"]
        for typed, found in (("fix/login expire", "Expire old cookies"), ("findings", "20 orders a second")):
            tab.get_by_label("Filter the items").fill(typed)
            (row,) = words(tab.locator(".card > li:visible"))
            assert found in row
        tab.get_by_label("Filter the items").fill("Sunday")
        assert tab.get_by_text("No open item").is_visible()


def test_a_handoff_opens_and_says_what_each_item_is(tabs):
    for tab in tabs:
        go(tab, "Handoffs")
        assert {
            "Done Cap the backoff",
            "Blocked Move checkout to the new domain Waiting for the DNS change",
            "Closed decision Retry in the gateway",
            "Because Another team owns it",
            "Reworded task Translate the receipts into Welsh Was: Translate the receipts",
            "Undid Decided: Drop Sunday deliveries",
        } <= {" ".join(text.split()) for text in tab.locator(".changes li").all_inner_texts()}
        follow(tab, tab.get_by_role("link", name="Retry in the gateway"))
        assert words(tab.locator(".changes li:has-text('Polling Stripe') :is(.tag, .detail)")) == [
            "Rejected",
            "rate limits",
        ]
        go(tab, "Handoffs")
        follow(tab, tab.get_by_role("link", name="Drop Sunday deliveries"))
        assert tab.get_by_text("This no longer counts").is_visible()


def test_a_session_opens_with_its_digest_and_reads_as_it_was_written(worked, tabs):
    for tab in tabs:
        go(tab, "Sessions")
        assert words(tab.locator(".rows li:has([data-kind=unfinished]) a")) == [
            "Add jitter to the retry backoff, and test it"
        ]
        follow(tab, tab.get_by_role("link", name="sourdough"))
        assert is_in_view(tab, tab.get_by_text(f"claude --resume {worked.solved.session}"))
        assert "Leave the gateway alone" in tab.locator("#digest").inner_text()
        assert words(tab.locator(".turn strong, .turn th")) == [
            "swallows 429s",
            "Bakery",
            "Orders",
            "Dropped",
        ]
        assert not tab.get_by_text("No such file").is_visible()
        tab.get_by_text("2 commands").click()
        assert tab.get_by_text("No such file").is_visible()


def test_paging_shows_each_turn_once_in_both_directions(shop, tabs):
    session = long_session(shop).session
    for tab in tabs:
        tab.goto(f"{tab.url}now/session.html?id={session}")
        pages = []
        for link in (None, "Later", "Later", "Earlier", "Earlier"):
            if link:
                follow(tab, tab.get_by_role("link", name=link).last)
            pages.append(tab.locator(".turn").evaluate_all("turns => turns.map(turn => turn.id)"))
        assert [turn for page in pages[:3] for turn in page] == [f"turn-{n}" for n in range(1, 124)]
        assert pages == pages[::-1]


def test_a_long_session_gets_its_digest_after_its_page(shop, tabs):
    session = long_session(shop, exchanges=WAITED_FOR_TURNS // 2).session
    came_later = []
    for tab in tabs:
        came_later.append("data-awaited" in tab.goto(f"{tab.url}now/session.html?id={session}").text())
        tab.locator("#digest dd", has_text="till 250").wait_for()
    assert all(came_later)


def test_a_hit_opens_marked_and_in_view_with_its_reply(shop, tabs):
    long_session(shop)
    for tab in tabs:
        search(tab, "pumpernickel")
        assert "I widened the price column" in tab.locator(".hits .followed").inner_text()
        follow(tab, tab.locator(".hits a"))
        assert is_in_view(tab, tab.locator("mark"))
        assert tab.locator("[data-target] .prose p").count() == 241
        assert "I widened the price column" in tab.locator("aside.followed").inner_text()
        for typed, title in (("grep", "Find out why"), ("Stripe", "Handoff"), ("Traced", "Gateway 429s")):
            search(tab, typed)
            follow(tab, tab.locator(".hits a"))
            assert title in tab.locator("h1").inner_text()
            assert words(tab.locator("[data-target] mark")) == [typed]
            assert is_in_view(tab, tab.locator("[data-target] mark"))


def test_usage_bars_agree_with_their_labels_and_their_scale(tabs):
    def share(bar, whole):
        return bar.bounding_box()["width"] / whole.bounding_box()["width"]

    for tab in tabs:
        go(tab, "Usage")
        for name, left in (("Codex 5 h", 5), ("Codex weekly", 62)):
            gauge = tab.locator(".gauge", has_text=name)
            assert gauge.locator("b").inner_text() == f"{left}% left"
            assert share(gauge.locator("i"), gauge.get_by_role("meter")) == pytest.approx(
                left / 100, abs=0.01
            )
        scale, day = tab.locator(".days .scale"), tab.locator("summary", has_text="630,900")
        assert words(scale.locator("> span")) == ["0", "200k", "400k", "600k", "800k"]
        assert share(day.locator("i"), scale) == pytest.approx(630.9 / 800, abs=0.01)
        day.tap() if tab.viewport_size == PHONE else day.press("Enter")
        assert tab.get_by_text("Claude Code 630,900").is_visible()


def test_text_stays_text_in_every_page(shop, tabs):
    Transcript(shop, at=time.time() - 3600).user(HOSTILE).command(HOSTILE, error=HOSTILE).agent(HOSTILE)
    save(HOSTILE, project=shop, goal=HOSTILE, questions=[HOSTILE], blocked=[("Till", HOSTILE)])

    def check(tab):
        assert "<script>window.ran = 1</script>" in tab.locator("main").inner_text(), tab.url
        assert tab.locator("main :is(script, img, source, [href^=javascript])").count() == 0
        assert tab.evaluate("window.ran") is None

    for tab in tabs:
        for room in ("Items", "Handoffs", "Sessions", "Now"):
            go(tab, room)
            check(tab)
        search(tab, "pixel script")
        check(tab)
        for address in tab.locator(".hits a").evaluate_all("links => links.map(link => link.href)"):
            tab.goto(address)
            check(tab)
            assert "Copy <source> to __init__.py" in tab.locator(".typed").first.inner_text()


def test_a_missing_slash_or_session_still_leads_to_now(tabs):
    for tab in tabs:
        url = tab.url
        tab.goto(f"{url}now")
        assert tab.url == f"{url}now/"
        assert tab.goto(f"{url}now/session.html?id=nonesuch").status == 404
        follow(tab, tab.get_by_role("link", name="back to Now"))
        assert tab.locator("h1").inner_text() == "3 things need you"


def test_the_file_that_open_gives_the_browser_leads_to_now(repo, monkeypatch):
    with chromium() as browser, opening(repo, monkeypatch) as (url, given):
        tab = browser.new_page()
        tab.goto(given, wait_until="commit")
        tab.wait_for_url(f"{url}now/")
        assert tab.get_by_role("heading", level=1).inner_text() == "Nothing needs you"


def test_the_chosen_theme_is_kept_from_page_to_page(repo):
    with viewing(repo) as url, chromium() as browser:
        tab = browser.new_page(color_scheme="light")
        tab.goto(url)
        tab.get_by_role("button", name="Switch between light and dark").click()
        go(tab, "Handoffs")
        assert tab.locator("html").get_attribute("data-theme") == "dark"


def test_words_are_shown_as_typed_and_a_replys_exact_text_is_a_click_away(shop, tabs, tmp_path):
    text = "# Sums\n\n**Mind** `x`:\n\n" + "\n\n".join(LOOKS_LIKE_MARKUP)
    session = Transcript(shop, at=time.time() - 3600).user(text).agent(text).session
    for tab in tabs:
        width = tab.viewport_size["width"]
        tab.screenshot(path=tmp_path / f"now-{width}.png", full_page=True)
        tab.goto(f"{tab.url}now/session.html?id={session}")
        assert tab.locator("[data-role=user] .typed").inner_text() == text
        assert all(each in tab.locator(".prose").inner_text() for each in LOOKS_LIKE_MARKUP)
        tab.get_by_text("Exact text").click()
        assert tab.locator(".exact .typed").inner_text() == text
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        tab.screenshot(path=tmp_path / f"session-{width}.png", full_page=True)


def test_hits_are_counted_and_paged(shop, tabs):
    for number in range(23):
        Transcript(shop, at=1772615700 + number).user(f"Count the marigolds on shelf {number}").agent("Done.")
    for tab in tabs:
        search(tab, '"count the marigolds"')
        assert "23 hits" in tab.locator(".opening").text_content()
        first = words(tab.locator(".hits a"))
        follow(tab, tab.get_by_role("link", name="Next"))
        assert (len(first), len({*first, *words(tab.locator(".hits a"))})) == (20, 23)
