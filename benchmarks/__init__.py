"""Benchmarks. Each compares costs measured in the same run; none is a test."""
