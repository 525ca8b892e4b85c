"""Kilo CLI, a fork of OpenCode 1 that keeps its plugins and its tables."""

from functools import partial

from onward.hosts import plugins

parse = partial(plugins.parse, "kilo")
render = plugins.render
