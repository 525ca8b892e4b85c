import pytest

from onward.mentions.items import names_in, symbols_in
from onward.mentions.lookup import defines


@pytest.mark.parametrize(
    "line",
    [
        "    async def sendPart(self):",
        "export default function sendPart<T>(part) {",
        "export const sendPart = () => {",
        "func (c *Client) sendPart(p Part) error {",
        "pub(crate) fn sendPart(p: Part) {",
        "  public static List<Part> sendPart(Part p) throws IOException {",
        "  sendPart(part) {",
        "sendPart = 5",
    ],
)
def test_definitions(line):
    assert defines(line, "sendPart")


@pytest.mark.parametrize(
    "line",
    [
        "from client import sendPart",
        "import type sendPart from './client'",
        "const sendPart = require('./client')",
        "    const sendPart = 1",
        "  if (sendPart(part)) {",
        "  sendPart(part, () => {",
        "  client.sendPart(part)",
        "def sendParts():",
        "# the function sendPart is slow",
        "// function sendPart is slow",
    ],
)
def test_uses(line):
    assert not defines(line, "sendPart")


def test_names_and_symbols_are_picked_out_of_prose():
    text = "In app/[id]/page.tsx, `my notes.md` and Makefile, HTTPClient.send, backoff(); retry_policy.py."
    assert {"app/[id]/page.tsx", "my notes.md", "Makefile", "retry_policy.py"} <= set(names_in(text))
    assert symbols_in(f"{text} Nothing else, nor __post_init__.") == ["HTTPClient", "backoff"]
