from onward.hosts.transcripts.entries import compaction


def test_tagged_sections_become_headings():
    text = (
        "<analysis>Let me think.</analysis><state_snapshot>\n"
        "  <next_step>Put a <span> in the <form>.</next_step>\n"
        "</state_snapshot>\n<read-files>\nfetch.py\n</read-files>"
    )
    assert compaction(1, text, "key")[1].text.strip() == "## Next step\nPut a <span> in the <form>."
