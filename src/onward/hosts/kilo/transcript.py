"""Kilo's transcripts, in OpenCode's tables."""

from onward.hosts.opencode.transcript import Sessions

READER = Sessions("kilo")
