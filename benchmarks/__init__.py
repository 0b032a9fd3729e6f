"""Timings of relulab and its peers. Run them with `make bench`; docs/performance.md has the results."""
