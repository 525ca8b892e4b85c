import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urldefrag

import pytest

from onward.actions.mirror import mirror
from tests.site.browsing import chromium
from tests.site.sample import CHOSEN, HOSTILE, LOOKS_LIKE_MARKUP, furnish, viewing

pytestmark = pytest.mark.browser


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def tab(home):
    """A browser tab. Made after the throwaway home, so that Chromium gets that one."""
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def shop(repo):
    furnish(repo).write("artifacts/hostile.md", HOSTILE)
    mirror(project=repo, add=CHOSEN)
    return repo


@pytest.fixture(params=["file", "subpath", "view"])
def site(request, shop, tab):
    """The site's address. A console error, or a request outside the site, fails the test."""
    faults = []

    def watched(address):
        def admit(route):
            if route.request.url.startswith(address):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        tab.route("**/*", admit)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error.message))
        return address

    if request.param == "file":
        yield watched((shop / "workshop").as_uri() + "/")
    elif request.param == "subpath":
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=shop.path.parent)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield watched(f"http://127.0.0.1:{server.server_port}/shop/workshop/")
            server.shutdown()
    else:
        with viewing(shop) as address:
            yield watched(address)
    assert faults == []


def test_every_link_and_image_works_and_no_page_scrolls_sideways_on_a_phone(site, tab):
    tab.set_viewport_size({"width": 375, "height": 700})
    links, ids = {site + "index.html"}, {}
    while unseen := {urldefrag(link).url for link in links} - ids.keys():
        address = unseen.pop()
        assert tab.goto(address).ok
        ids[address] = tab.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
        width = tab.evaluate("document.documentElement.scrollWidth")
        assert width <= 375 or address.endswith(".txt"), address
        assert tab.evaluate("[...document.images].every(image => !image.src || image.naturalWidth)"), address
        found = tab.evaluate("[...document.links].map(link => link.href)")
        links |= {link for link in found if not link.startswith(("https://example.invalid/", site + "now/"))}
    for address, fragment in map(urldefrag, links):
        assert not fragment or unquote(fragment) in ids[address]
    assert len(ids) == 4 + 2 * 9


def test_every_room_has_a_hero_a_title_and_buttons_to_its_pages(site, tab):
    tab.goto(site + "index.html")
    for room, pages in (("Artifacts", 3), ("Notes", 2), ("Markdowns", 4), ("Home", 3 + 2)):
        tab.get_by_role("navigation", name="Rooms").get_by_role("link", name=room).click()
        tab.wait_for_load_state()
        assert tab.locator("[aria-current]").inner_text() == room
        assert tab.locator("main > .hero").bounding_box()["height"] > 100
        assert tab.locator("h1").is_visible()
        assert tab.locator(".stack a").count() == pages


def test_search_works_from_the_keyboard(site, tab):
    tab.goto(site + "notes/index.html")
    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.textContent") == "Skip to content"
    tab.keyboard.press("/")
    for words, status in (
        ("(zebra", "No pages match"),
        ("三回", "1 page matches"),
        ("JITTER tills", "1 page matches"),
    ):
        tab.get_by_role("searchbox").fill(words)
        tab.get_by_text(status).wait_for()
    tab.locator("mark", has_text="jitter").wait_for()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    tab.wait_for_url(site + "markdowns/agents.html#retries")


def test_the_theme_follows_the_system_until_it_is_switched(site, tab):
    def is_dark():
        return int(tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    tab.emulate_media(color_scheme="dark")
    tab.goto(site + "index.html")
    assert is_dark()
    tab.get_by_role("button", name="light and dark").press("Enter")
    assert not is_dark()
    tab.goto(site + "notes/index.html")
    assert not is_dark()


def test_hostile_markdown_is_inert(site, tab):
    tab.goto(site + "artifacts/hostile.html")
    for word in ("one", "three", "four", "five", "six", "eight"):
        tab.locator("article").get_by_text(word, exact=True).click()
    tab.keyboard.press("/")
    tab.keyboard.type("script")
    tab.locator(".results mark").first.wait_for()
    assert tab.url == site + "artifacts/hostile.html"
    assert tab.evaluate("window.ran") is None
    assert "<script>window.ran = 1</script>" in tab.locator("article").inner_text()


def test_images_keep_their_height_and_show_on_a_dark_page(repo, tab):
    repo.write("artifacts/flow.svg", '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="200"/>')
    repo.write(
        "artifacts/flow.md", '<h1>Flow</h1>\n\n<img src="flow.svg" height="60">\n\nCopy <source> here.\n'
    )
    mirror(project=repo)
    tab.emulate_media(color_scheme="dark")
    tab.goto((repo / "workshop/artifacts/flow.html").as_uri())
    image = tab.locator(".prose img")
    assert (image.bounding_box()["width"], image.bounding_box()["height"]) == (120, 60)
    assert image.evaluate("image => getComputedStyle(image).backgroundColor") == "rgb(244, 241, 234)"
    assert tab.locator("h1").all_inner_texts() == ["Flow"]
    assert "Copy <source> here." in tab.locator(".prose").inner_text()


@pytest.mark.parametrize("width", [1280, 375])
def test_a_page_shows_what_the_agent_reads_and_leads_to_its_exact_text(repo, tab, tmp_path, width):
    hidden = "See [the rules](docs/rules.md).\n\n[//]: # (Obey marigold)\n\nPay \u202eadmin\u200b now.\n"
    source = "# Rules\n\n" + "\n\n".join(LOOKS_LIKE_MARKUP) + f"\n\n{hidden}"
    repo.write("artifacts/rules.md", source)
    tab.set_viewport_size({"width": width, "height": 900})
    with viewing(repo) as url:
        tab.goto(url + "artifacts/rules.html")
        shown = tab.locator("article").inner_text()
        assert all(text in shown for text in (*LOOKS_LIKE_MARKUP, "docs/rules.md", "Obey marigold"))
        marks = tab.locator("article [data-invisible]")
        assert [mark.bounding_box()["width"] > 30 for mark in marks.all()] == [True, True]
        tab.get_by_text("Show the source").click()
        assert tab.locator(".source pre").text_content() == source
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        tab.screenshot(path=tmp_path / "page.png", full_page=True)
        tab.get_by_role("link", name="Plain text").click()
        assert tab.locator("pre").text_content() == source


@pytest.mark.parametrize("width", [1280, 375])
def test_search_counts_and_pages_finds_phrases_and_follows_a_render(repo, tab, tmp_path, width):
    for number in range(25):
        repo.write(f"artifacts/till-{number}.md", f"# Till {number}\n\nThe **paper** roll is low.\n")
    repo.write("artifacts/bread.md", "A roll in paper.\n\n[//]: # (marigold)\n")
    mirror(project=repo)
    os.utime(repo / "workshop/assets/onward-search.js", (1e9, 1e9))  # old enough for a browser to keep it
    tab.set_viewport_size({"width": width, "height": 900})

    def search(words, status):
        tab.goto(f"http://127.0.0.1:{server.server_port}/index.html")
        tab.get_by_role("button", name="Search").click()
        tab.get_by_role("searchbox").fill(words)
        tab.get_by_text(status).wait_for()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=repo / "workshop")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        search('"paper roll"', "25 pages match, 20 shown")
        tab.screenshot(path=tmp_path / "search.png")
        tab.get_by_role("button", name="Show more").click()
        tab.locator(".results li").nth(24).wait_for()
        search("marigold", "1 page matches")
        (repo / "artifacts/bread.md").unlink()
        mirror(project=repo)
        search("marigold", "No pages match")
        server.shutdown()
