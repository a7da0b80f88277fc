"""Fuzzers for what edgeq parses itself."""
