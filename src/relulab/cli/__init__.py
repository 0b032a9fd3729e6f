"""The ``relulab`` command."""

from relulab.cli.app import main

__all__ = ["main"]
