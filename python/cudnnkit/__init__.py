"""Graphs and builders over cuDNN's backend API, with fallbacks for cards such as the V100."""

from . import _libraries

with _libraries.loaded():
    from ._native import *  # noqa: F403

from . import backend as backend
