"""Kilo's transcripts, in OpenCode's tables."""

from onward.hosts.opencode.transcript import OpenCodeReader

READER = OpenCodeReader("kilo")
