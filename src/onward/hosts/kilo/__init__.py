"""Kilo CLI, a fork of OpenCode 1 that keeps its plugins and its tables."""
