import html
import json
import os
import re
import threading
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.actions.close import close
from onward.actions.edit import edit
from onward.actions.init import init
from onward.actions.mirror import mirror
from onward.actions.resume import resume
from onward.actions.save import save
from onward.actions.usage import usage
from onward.actions.view import view
from onward.model.ids import session_handle
from onward.model.state import KEPT_OF_A_KIND
from onward.model.text import size
from onward.site.viewer import render
from tests.assistants import hermes_home
from tests.making import snapshot
from tests.past import Transcript, codex_rollout
from tests.site.busy import HOSTILE, hit_limit, long_session, work_in
from tests.site.sample import CHOSEN, LOOKS_LIKE_MARKUP, contents, furnish, opening, png, text_of, viewing
from tests.support import Folder


def request(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request(method, urlsplit(url).path.rstrip("/") + path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace"), response.headers
    finally:
        connection.close()


def fetch(*arguments, **headers):
    return request(*arguments, **headers)[:2]


def test_pages_are_fresh_on_each_load_and_nothing_is_written(repo):
    furnish(repo)
    with viewing(repo) as url:
        assert url.startswith("http://127.0.0.1:")
        assert "now/index.html" in fetch(url, "/index.html")[1]
        repo.write("artifacts/login-review.md", "Second thoughts")
        assert "Second thoughts" in fetch(url, "/artifacts/login-review.html")[1]
        old = fetch(url, "/artifacts/retry-design.html")
        repo.write("artifacts/waits.png", png(1))
        assert fetch(url, "/artifacts/retry-design.html") != old
        repo.write("artifacts/new.md", "# Brand new")
        before = snapshot(repo)
        assert "Brand new" in fetch(url, "/artifacts/")[1]
        for name in ("open", "handoffs", "sessions", "usage"):
            assert fetch(url, f"/now/{name}.html")[0] == 200
        assert "until <code>onward init</code>" in fetch(url, "/now/")[1]
    assert snapshot(repo) == before


@pytest.mark.skipif(os.name == "nt", reason="the stand-in browser is a POSIX shell")
@pytest.mark.parametrize("options", [(), ("--port", "0")])
def test_the_browsers_command_line_holds_a_private_file_and_not_the_secret(repo, monkeypatch, options):
    with opening(repo, monkeypatch, *options) as (url, given):
        assert urlsplit(url).path.strip("/") not in given
        page = Path(unquote(urlsplit(given).path))
        assert f"{url}now/" in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0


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


def test_nothing_is_served_without_the_secret_and_no_answer_gives_it_away(repo):
    with viewing(repo) as url, viewing(repo) as other:
        bare, secret = re.fullmatch(r"(http://.*/)(\w{32})/", url).groups()
        assert secret not in other
        assert "Nothing needs you" in fetch(url, "/")[1]
        paths = ("/", "/now", "/now/", "/assets/onward.css", f"/{secret[:-1]}/", f"/{secret}x/", "/%C3%A9")
        refused = [request(bare, path) for path in paths] + [request(url, "/", Host="example.invalid")]
        assert [status for status, *_ in refused] == [404] * len(paths) + [403]
        served = [request(url, path) for path in ("/", "/now", "/index.html", "/no/such/page.html")]
        for _, body, headers in refused + served:
            assert secret not in f"{headers}{body}"
            assert headers["Referrer-Policy"] == "no-referrer"
        assert urlopen(url.rstrip("/")).url == url
        assert urlopen(f"{url}now?q=two+words").url == f"{url}now/?q=two+words"


def test_a_port_keeps_the_routes_and_the_secret(repo):
    session = long_session(repo).session
    with viewing(repo, "--port", "0") as url:
        assert fetch(f"http://{urlsplit(url).netloc}/", "/now/")[0] == 404
        assert "<title>Now" in fetch(url, "/")[1]
        assert 'data-room="home"' in fetch(url, "/index.html")[1]
        assert urlopen(f"{url}now").url == f"{url}now/"
        assert "till 1" in fetch(url, "/now/?q=pumpernickel")[1]
        for turn in ("around=103", "start=103"):
            assert "widened the price" in fetch(url, f"/now/session.html?id={session}&{turn}")[1]


def test_a_program_can_use_the_url_of_the_server(repo):
    with view(project=repo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert {urlopen(server.url + path).status for path in ("", "now/", "artifacts/")} == {200}
        server.shutdown()


def test_bad_addresses_get_a_page_with_a_way_back(repo):
    session = long_session(repo).session
    with viewing(repo) as url:
        for path, expected in {
            "/now/session.html?id=nonesuch": 404,
            "/now/session.html": 404,
            "/now/session.html?id=%00%ff<b>": 404,
            "/now/handoff.html?id=nonesuch": 404,
            "/now/nonesuch.html": 404,
            "/now/?q=%3F%3F": 400,
            "/now/?q=" + "long+" * 500: 400,
        }.items():
            status, page = fetch(url, path)
            assert (status, 'href="../now/index.html">back to Now' in page) == (expected, True), path
        for asked in ("page=99", "around=" + "9" * 5000, "start=124&reply=999"):
            assert "Turns 101–123 of 123" in fetch(url, f"/now/session.html?id={session}&{asked}")[1]
        assert "Turns 1–50 of 123" in fetch(url, f"/now/session.html?id={session}&page=-1&around=x")[1]


def just_initialised(repo):
    """Sessions from before onward, which nothing has digested yet."""
    for number in range(3):
        session = Transcript(repo, at=time.time() - 7200 * (number + 1)).user(
            f"Fix the till on floor {number}"
        )
        session.tool("Write", {"file_path": str(repo.write(f"till{number}.py", "x")), "content": "x"}, "ok")
    init(project=repo, connect=False)


def over_budget(repo):
    just_initialised(repo)
    save("Next: the tills.", project=repo, pending=[f"Rewire the till on floor {n}" for n in range(150)])


@pytest.mark.parametrize("prepare", [just_initialised, over_budget, work_in])
def test_the_briefing_is_the_text_that_a_start_hook_sends(repo, prepare):
    prepare(repo)
    with viewing(repo) as url:
        page = fetch(url, "/now/")[1]
    start = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "new",
        "cwd": str(repo.path),
    }
    sent = json.loads(repo.hook("claude-code", start))["hookSpecificOutput"]["additionalContext"]
    shown = html.unescape(re.search(r'(?s)<pre class="briefing">(.*?)</pre>', page)[1])
    assert "Unsaved session" in sent
    flag = f" --session {session_handle('claude-code', 'new')}"
    age = re.compile(r"\d+ (min|h)\b|just now")  # time passes between the two
    assert age.sub("", shown) == age.sub("", sent.replace(flag, ""))
    assert f"{size(shown + flag):,} of 6,000 bytes" in page  # a session is unfinished


def test_every_open_item_is_listed_though_the_briefing_and_its_cache_have_dropped_it(project):
    decisions = [f"Open shop {number} at dawn" for number in range(KEPT_OF_A_KIND * 2)]
    save(project=project, decided=decisions)
    project.git("switch", "-qc", "side")
    save(project=project, constraints=["Keep the schema"], scope="branch")
    project.git("switch", "-q", "main")
    with viewing(project) as url:
        rows = [" ".join(text_of(row).split()) for row in fetch(url, "/now/open.html")[1].split("<li ")]
        briefing = fetch(url, "/now/")[1]
    for decision in decisions:
        (row,) = (row for row in rows if decision in row)
        assert ("not in the briefing" in row) == (decision not in briefing)
    assert any("Keep the schema" in row and "only on side" in row for row in rows)


def test_every_kind_of_item_and_change_has_its_words(project):
    def saved(*note, **items):
        return save(*note, project=project, **items)

    project.write(
        "NOTES.md",
        "## Session Continuity\n\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
        "| 2026-03-04 | ops | Tills are new |\n",
    )
    saved("First note", verify="make test", goal="Ship it", pending=["Pack"], questions=["Which port?"])
    saved(platforms=[("Slack", "down")], crons=[("Backup", "paused")])
    saved(constraints=["Freeze"], until="2d")
    close("Which port?", because="8080", project=project)
    edit("Pack", "Pack the crate", project=project)
    close("Pack the crate", project=project)
    with viewing(project) as url:
        items, history = (
            " ".join(text_of(fetch(url, f"/now/{name}.html")[1]).split()) for name in ("open", "handoffs")
        )
        assert "Slack" in fetch(url, "/now/")[1].partition("The next briefing")[0]
    for line in (
        "Verify with make test",
        "Answered Which port? 8080",
        "Platform Slack down",
        "Cron Backup paused",
    ):
        assert line in items
        assert line in history
    assert "Tills are new" in items
    assert re.search(r"Constraint Freeze \w+ yours until \d", items)
    assert "Closed task Pack the crate" in history
    assert "Closed question Which port?" in history


def test_the_lists_page_through_everything_once(project):
    for number in range(52):
        Transcript(project, at=1772615700 + number).user(f"Count the stock of shelf {number}").agent("Done.")
    for number in range(32):
        save(project=project, decided=[f"Move shelf {number}"])
    with viewing(project) as url:
        for name, total in (("sessions", 52), ("handoffs", 32)):
            pages = "".join(fetch(url, f"/now/{name}.html?page={number}")[1] for number in (1, 2))
            assert re.findall(r"shelf (\d+)", pages) == [str(n) for n in reversed(range(total))]


def test_a_subagent_is_read_from_its_session(project):
    parent = Transcript(project).user("Audit the receipts of March").agent("One is missing.")
    Transcript(project, session=parent.session, subagent="a1").user("Read each one").agent(
        "Number 7 is gone."
    )
    with viewing(project) as url:
        page = fetch(url, f"/now/session.html?id={parent.session}")[1]
        child = fetch(url, "/now/session.html" + re.search(r'class="name" href="(\?id=\w+)"', page)[1])[1]
    assert "Number 7 is gone." in child
    assert f"subagent of session {session_handle('claude-code', parent.session)}" in child
    assert f"--resume {parent.session}" in child


def test_a_mirror_holds_nothing_of_the_private_pages(repo):
    work_in(furnish(repo))
    mirror(project=repo, add=CHOSEN)
    published = b"".join(contents(repo / "workshop").values())
    assert not re.search(b"sourdough|DNS change|now/index|viewer", published)


PIECES = [
    *HOSTILE.split(),
    *[
        "\n\n",
        "```html",
        "`",
        "**",
        "#",
        ">",
        "|",
        "-",
        "&amp;",
        "&lt;b&gt;",
        "\\",
        "<!--",
        "[a]:",
        'https://x"',
        "amp",
    ],
]


@given(st.lists(st.sampled_from([*PIECES, " ", "\n"])).map("".join), st.sampled_from(["amp", "script", "lt"]))
def test_no_text_becomes_markup_and_marking_changes_no_text(text, word):
    for shown in (render.markdown, render.inline):
        page = render.marked(shown(text), [word])
        assert not re.search(r"<(?:script|img|source|/title|!--)|<a href=.(?!https://)", page)
        assert text_of(page) == text_of(shown(text))


@pytest.mark.parametrize(
    "text",
    [
        *LOOKS_LIKE_MARKUP,
        "&lt;b&gt;",
        "[docs]: https://x.invalid",
        "<details>",
        "<!-- x -->",
    ],
)
def test_markdown_drops_no_character_of_code_or_paths(text):
    assert text_of(render.markdown(text)).strip() == text


def test_marks_follow_the_search_to_stems_humps_and_unspaced_scripts():
    page = render.marked(
        "Retrying parseHeader in the catalog of cats, 三回まで", ["retries", "header", "cat", "三回"]
    )
    assert re.findall("<mark>(.*?)</mark>", page) == ["Retrying", "Header", "cats", "三回"]


def test_a_closed_item_and_note_say_so_and_why(project):
    handoff = save("Try Redis.", project=project, decided=["Use Redis"]).handoff
    edit("Use Redis", "Use Valkey", project=project)
    close("Use Valkey", because="Too costly", project=project)
    close(handoff.id, because="Tried", project=project)
    with viewing(project) as url:
        page = " ".join(text_of(fetch(url, f"/now/handoff.html?id={handoff.id}")[1]).split())
    assert re.search(r"Try Redis\. ?Closed [\w ]+: Tried.*Use Redis Closed [\w ]+: Too costly", page), page


def test_now_lists_every_active_step_and_a_branch_with_only_a_note(project):
    save(project=project, goal="Ship", pending=["Pack", "Label", "Post"])
    save(project=project, active=["Pack", "Label"])
    project.git("switch", "-qc", "side")
    project.commit("Try", {"side.py": "x"})
    save("The cookie is too wide.", project=project)
    project.git("switch", "-q", "main")
    with viewing(project) as url:
        page = text_of(fetch(url, "/now/")[1]).partition("The next briefing")[0]
    assert all(words in page for words in ("Active: Pack", "Active: Label", "cookie is too wide", "on side"))


def test_the_offered_commands_close_everything_that_is_open(repo):
    work_in(repo)
    with viewing(repo) as url:
        pages = fetch(url, "/now/")[1] + fetch(url, "/now/open.html")[1]
        for key in dict.fromkeys(re.findall(r"<code>onward close (\w+)", pages)):
            if key in fetch(url, "/now/open.html")[1] + fetch(url, "/now/")[1]:  # a goal takes its steps
                close(key, project=repo)
        assert "Nothing is open" in fetch(url, "/now/open.html")[1]
        assert "Nothing needs you" in fetch(url, "/now/")[1]


def test_every_view_has_the_newest_allowance_from_any_project_with_its_age(project, tmp_path):
    def report(folder, used, minutes_ago):
        window = {"used_percent": used, "window_minutes": 10080, "resets_at": int(now) + 90_000}
        event = {"type": "token_count", "rate_limits": {"primary": window}}
        codex_rollout(folder, event, at=now - 60 * minutes_ago)

    now = time.time()
    report(project, 10, 300)
    usage(project=project)
    report(tmp_path / "elsewhere", 97, 30)
    with viewing(project) as url:
        page = text_of(fetch(url, "/now/")[1]).partition("The next briefing")[0]
    for text in (page, resume(project=project).text, project.onward("status").stdout):
        assert re.search(r"\D3% left.*read 30 min ago", " ".join(text.split()))


def test_now_lists_only_the_newest_finished_threads(project):
    for number in range(7):
        asked_at = time.time() - 7200 * (number + 1)
        Transcript(project, at=asked_at).user(f"Explain till {number}").agent("It adds up the day.")
    with viewing(project) as url:
        page = text_of(fetch(url, "/now/")[1]).partition("The next briefing")[0]
    assert re.findall(r"Explain till (\d)", page) == list("01234")


def test_now_counts_the_threads_that_it_does_not_list(project):
    for number in range(7):
        session = Transcript(project, at=time.time() - 7200 * (number + 1)).user(f"Fix till {number}")
        session.tool(
            "Write", {"file_path": str(project.write(f"till{number}.py", "x")), "content": "x"}, "ok"
        )
        hit_limit(session)
    with viewing(project) as url:
        page = fetch(url, "/now/")[1]
    assert all(words in page for words in ("7 things need you", "2 older threads", "onward close --stale"))
    assert page.count("<code>onward pickup u") == 5


def test_a_failing_job_comes_with_the_hosts_command(project, home):
    folder = Folder(hermes_home(home))
    folder.write("config.yaml", "")
    project.onward("connect", "hermes")
    jobs = [{"id": "a1", "name": "digest"}, {"id": "b 2", "name": "post", "last_status": "error"}]
    folder.write("cron/jobs.json", json.dumps({"jobs": jobs}))
    assert "hermes cron run 'b 2'" in project.onward("status").stdout
    with viewing(project) as url:
        assert "hermes cron run 'b 2'" in text_of(fetch(url, "/now/")[1])
