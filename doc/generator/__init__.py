"""The parts of doc/generate.py."""


class DocError(Exception):
    """A part of the documentation cannot be generated."""
