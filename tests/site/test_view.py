import html
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from onward.actions.mirror import mirror
from onward.core.text import size
from tests.making import snapshot
from tests.site.sample import CHOSEN, contents, furnish, png, viewing, work_in


def fetch(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
    finally:
        connection.close()


def test_pages_are_fresh_on_each_load_and_nothing_is_written(repo):
    furnish(repo)
    with viewing(repo) as url:
        assert url.startswith("http://127.0.0.1:")
        assert "now/index.html" in fetch(url, "/")[1]
        repo.write("artifacts/login-review.md", "Second thoughts")
        assert "Second thoughts" in fetch(url, "/artifacts/login-review.html")[1]
        old = fetch(url, "/artifacts/retry-design.html")
        repo.write("artifacts/waits.png", png(1))
        assert fetch(url, "/artifacts/retry-design.html") != old
        repo.write("artifacts/new.md", "# Brand new")
        before = snapshot(repo)
        assert "Brand new" in fetch(url, "/artifacts/")[1]
        assert "until <code>onward init</code>" in fetch(url, "/now/")[1]
    assert snapshot(repo) == before


def test_other_hosts_paths_and_methods_are_refused(repo):
    furnish(repo).write("workshop/theirs.html", "unpublishable")
    with viewing(repo) as url:
        port = urlsplit(url).port
        assert fetch(url, "/now/", Host=f"localhost:{port}")[0] == 200
        for host in (f"example.invalid:{port}", f"localhost.example.invalid:{port}", "localhost:1", ""):
            assert fetch(url, "/now/", Host=host)[0] == 403
        for path in (
            "/PRIVATE.md",
            "/theirs.html",
            "/../workshop/theirs.html",
            "/%2e%2e/.git/HEAD",
            "/%00.js",
        ):
            assert fetch(url, path)[0] == 404
        assert fetch(url, "/", "POST")[0] == 501
        assert fetch(url, "/", "HEAD") == (200, "")
        assert "choose another" in repo.onward("view", "--port", port, status=1).stderr


def test_a_secret_replaces_the_pages_with_its_place_and_spares_the_now_room(repo):
    token = "ghp" + "_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    repo.write("artifacts/keys.md", token)
    with viewing(repo) as url:
        status, page = fetch(url, "/artifacts/keys.html")
        assert (status, "artifacts/keys.md:1" in page, token in page) == (500, True, False)
        assert fetch(url, "/now/")[0] == 200


@pytest.fixture
def busy(repo):
    work_in(furnish(repo))
    return repo


def test_now_shows_the_briefing_tasks_handoffs_usage_and_past_sessions(busy):
    with viewing(busy) as url:
        page = fetch(url, "/now/?q=sourdough")[1]
        briefing = busy.onward("resume").stdout.rstrip("\n")
        assert html.unescape(re.search(r'<pre class="briefing">(.*?)</pre>', page, re.DOTALL)[1]) == briefing
        assert f"{size(briefing):,} of 3,000 bytes" in page
        assert re.search(
            r'(?s)data-status="blocked".*Waiting for the DNS change.*data-status="pending"', page
        )
        assert re.search(r"<code>fix/login</code> reviewer", page)
        assert "20% left" in page
        assert "630,900 tokens" in page
        assert "<b>at 30 s" not in page
        assert "<i>sourdough" not in page
        session = html.unescape(re.search(r'href="(session\.html.*?)"', page)[1])
        assert "It swallows 429s." in fetch(url, f"/now/{session}")[1]
        assert fetch(url, "/now/session.html?id=nonesuch")[0] == 404

    mirror(project=busy, add=CHOSEN)
    published = b"".join(contents(busy / "workshop").values())
    assert not re.search(b"sourdough|DNS change|now/index", published)
