"""The builders of cuDNN's descriptors."""

from ._native.backend import *  # noqa: F403
