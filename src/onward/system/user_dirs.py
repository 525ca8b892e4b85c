"""The user's own folders. Worked out here because platformdirs is too slow to load in a hook."""

import os


def home(*parts: str) -> str:
    """A path in the user's home folder."""
    return os.path.join(os.path.expanduser("~"), *parts)


def data_path(*parts: str) -> str:
    """A path in onward's data folder, which holds the index, usage readings and the hook log."""
    base = os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA") or home(".local", "share")
    return os.path.join(base, "onward", *parts)


def config_path() -> str:
    """The config file that applies to all of the user's projects."""
    base = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or home(".config")
    return os.path.join(base, "onward", "config.toml")
