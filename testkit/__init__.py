"""Seeded models, compilers and emulated boards that the tests and the tools share."""
