"""Qwen Code, a fork of Gemini CLI whose hooks and permission rules are now Claude Code's."""
