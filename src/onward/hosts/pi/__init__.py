"""pi, which takes an extension in place of command hooks."""

from functools import partial

from onward.hosts import plugins

parse = partial(plugins.parse, "pi")
render = plugins.render
