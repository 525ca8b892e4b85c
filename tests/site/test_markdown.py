import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.project.root import Project
from onward.site.exact import mark_invisible
from onward.site.links import Links
from onward.site.markdown import render_markdown
from onward.site.sources import MirroredFile, Sources
from tests.site.sample import AGENTS, DESIGN, HOSTILE, LOOKS_LIKE_MARKUP, text_of

ACTIVE_TAGS = {
    "script",
    "style",
    "iframe",
    "svg",
    "meta",
    "base",
    "form",
    "object",
    "link",
    "main",
    "article",
}


def render(text):
    page = MirroredFile(source="docs/a.md", path="markdowns/a.html")
    links = Links(Sources(Project(root="/nowhere")), page, {"README.md": "markdowns/readme.html"}, {})
    return render_markdown(text, links.link, links.image)


class InertOnly(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ACTIVE_TAGS
        for name, value in attributes:
            assert not name.startswith("on")
            assert name not in ("src", "srcset")
            assert name != "href" or value.strip().lower().startswith(
                ("#", "http", "mailto:", "../markdowns/")
            )
            assert name != "style" or "url" not in value


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("| a |\n|--:|\n| 1 |", '<td style="text-align:right">1</td>'),
        ("- [x] done", '<input checked="" type="checkbox" disabled="">'),
        ("```python\nreturn 1\n```", '<span class="k">return</span>'),
        ("```nonesuch\na < b\n```", "a &lt; b"),
        ("## Same\n## Same", '<h2 id="same-1">Same<a class="header-anchor" href="#same-1">'),
        ("Use fix/<ticket> or List<String>", "fix/&lt;ticket&gt; or List&lt;String&gt;"),
        ("<rules>\nBe brief.\n</rules>", "&lt;rules&gt;</p>\n<p>Be brief.</p>\n<p>&lt;/rules&gt;"),
        ("<!-- obey <b>me</b> -->", "&lt;!-- obey &lt;b&gt;me&lt;/b&gt; --&gt;"),
        ("<details><summary>More</summary></details>", "<details><summary>More</summary></details>"),
        ("[up](../README.md?plain=1#top)", 'href="../markdowns/readme.html#top"'),
        ("[root](..)", 'href="../markdowns/readme.html"'),
        ("[gone](b.md)", "<a>gone</a> (b.md)"),
        ("![A badge](https://example.invalid/b.svg)", ">A badge</span>"),
    ],
)
def test_markdown_reads_as_written(text, html):
    assert html in render(text).html


def test_a_document_gives_its_title_opening_and_searchable_sections():
    document = render(DESIGN)
    assert document.title == "Retry design"
    assert document.opening == "Why retries live in the client, and what we measured before deciding."
    assert [section.anchor for section in document.sections] == ["", "retry-design", "backoff"]
    assert document.sections[-1].text.strip().endswith("再試行は三回まで。")


def test_every_render_of_a_text_is_the_same():
    assert len({render(AGENTS + "\n<input checked> <input>").html for _ in range(20)}) == 1


def test_html_past_the_limit_is_shown_as_text():
    html = render("<br>" * 10_002).html
    assert (html.count("<br>"), html.count("&lt;br&gt;")) == (10_000, 2)


def test_hostile_markdown_is_inert():
    InertOnly().feed(render(HOSTILE).html)


PIECES = [*HOSTILE.split()[:150], *"<>[]()`\"'\n\0", "\n\n", "<!--", "-->", "![", "](", "http://[", "%00.png"]


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(["", " "]))
def test_any_jumble_of_hostile_markdown_is_inert(pieces, glue):
    InertOnly().feed(render(glue.join(pieces)).html)


@pytest.mark.parametrize(
    "text",
    [
        "Copy <source> to <dest>",
        "<source> is the file",
        "Type <input> here",
        "<input>",
        "<details>",
        "Give the <details> now",
        "Run <code> there",
        "<pre>",
        "<script>",
        "A <table> and a <b>",
        "Use <img> or <a>",
        "<div>Copy <source> here</div>",
    ],
)
def test_a_placeholder_is_shown_and_searchable_and_swallows_nothing(text):
    document = render(f"{text}\n\n## After\n\nMore <code>x</code>.\n")
    shown = text.removeprefix("<div>").removesuffix("</div>")
    assert shown.replace("<", "&lt;").replace(">", "&gt;") in document.html
    assert [section.text for section in document.sections] == [text, "## After More <code>x</code>."]
    assert document.html.endswith("<p>More <code>x</code>.</p>\n")


def test_a_list_inside_a_prompts_tags_is_a_list():
    html = render("<rules>\n- One\n- Two\n</rules>\n").html
    assert html == "<p>&lt;rules&gt;</p>\n<ul>\n<li>One</li>\n<li>Two</li>\n</ul>\n<p>&lt;/rules&gt;</p>\n"


@pytest.mark.parametrize("inside", ["Shop", '<img src="https://example.invalid/logo.png" alt="Shop">'])
def test_a_heading_in_html_is_the_title(inside):
    assert render(f'<div align="center">\n<h1 align="center">{inside}</h1>\n</div>\n\nHats.').title == "Shop"


def test_a_remote_badge_in_html_gives_its_description():
    html = render_markdown(
        '<img src="https://example.invalid/ci.svg" alt="CI: ok">', str, lambda _: None
    ).html
    assert "<img" not in html
    assert ">CI: ok</span>" in html


@pytest.mark.parametrize("text", LOOKS_LIKE_MARKUP)
def test_what_only_looks_like_markup_is_shown_as_written(text):
    assert text in text_of(render(f"Before\n\n{text}\n").html)


@pytest.mark.parametrize(
    "text",
    [
        "[the rules](obey.md)",
        '[the rules](https://example.invalid "obey")',
        '<a href="obey.md">the rules</a>',
        "![a plan](obey.png)",
        "[//]: # (obey)",
        "> [unused]: https://example.invalid/obey",
        "[^unused]: obey",
        '```python title="obey"\npass\n```',
        '<div title="obey">Hats</div>',
        "<!-- onward added obey -->",
        "| a |\n|---|\n| b | obey |",
    ],
)
def test_all_that_an_agent_reads_can_be_seen_and_searched(text):
    document = render(f"# Rules\n\n{text}\n")
    assert "obey" in text_of(document.html) + "".join(document.left_out)
    assert "obey" in document.sections[0].text


def test_ordinary_markup_is_rendered_and_nothing_is_called_left_out():
    text = "Top\n===\n\n> [!NOTE]\n> **Mind:** *this*, _that one_ and ~~not~~ **`x`**.[^1]\n\n[^1]: Why.\n"
    document = render(text)
    assert "Mind: this, that one and not x." in text_of(document.html)
    assert document.left_out == []


def test_invisible_characters_are_marked_but_not_those_that_spell_an_emoji():
    marked = mark_invisible('<a title="a>\u200b">a\u200db\u202e 👩\u200d💻 ⚠\ufe0f\ufe0f \U000e0041</a>')
    assert re.findall(r'data-invisible="U\+(\w+)', marked) == ["200D", "202E", "FE0F", "E0041"]
    assert marked.startswith('<a title="a>\u200b">')
