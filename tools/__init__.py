"""Benchmarks, fuzzers and page generators. Run each from the root, after `pip install -e .`."""
