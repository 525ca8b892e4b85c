"""Where OpenClaw keeps things."""

import os

from onward.system import files, user_dirs

HOST = "openclaw"


def state(*parts: str) -> str:
    """A path in the state folder of the profile in use."""
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    name = ".openclaw" if profile in ("", "default") else f".openclaw-{profile}"
    usual = os.path.join(os.environ.get("OPENCLAW_HOME") or user_dirs.home(), name)
    return os.path.join(os.path.expanduser(os.environ.get("OPENCLAW_STATE_DIR") or usual), *parts)


def config() -> str:
    """The settings file."""
    return os.path.expanduser(os.environ.get("OPENCLAW_CONFIG_PATH") or state("openclaw.json"))


def config_mentions(setting: str) -> bool:
    """Whether the settings may have this key. A hook has no time to parse JSON5."""
    text = files.read_bytes(config()) if os.path.isfile(config()) else b""
    return setting.encode() in text or b"$include" in text


def agents() -> list[str]:
    """The folder of each agent."""
    return [state("agents", name) for name in sorted(files.names_in(state("agents")))]


def database(agent: str) -> str:
    """The database in an agent's folder, which versions before 2026.7 do not keep transcripts in."""
    return os.path.join(agent, "agent", "openclaw-agent.sqlite")


def key_parts(session_key: str) -> list[str]:
    """What a session key says after `agent:NAME:`, such as `main`, `cron:…` or `irc:group:…`."""
    parts = session_key.split(":")
    return parts[2:] if parts[0] == "agent" and parts[2:] else parts
