"""OpenCode, both version 1 and version 2."""

from functools import partial

from onward.hosts import plugins

parse = partial(plugins.parse, "opencode")
render = plugins.render
