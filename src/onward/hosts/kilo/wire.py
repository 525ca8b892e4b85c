"""What the plugin sends to the hook."""

from onward.hosts.plugins.wire import PluginWire

WIRE = PluginWire("kilo")
