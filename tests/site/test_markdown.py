from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.project.root import Project
from onward.site.links import Links
from onward.site.markdown import render_markdown
from onward.site.rooms import Page
from onward.site.sources import Sources
from tests.site.sample import AGENTS, DESIGN, HOSTILE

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
    page = Page(source="docs/a.md", path="markdowns/a.html")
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
        ("[gone](b.md)", "<a>gone</a>"),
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
