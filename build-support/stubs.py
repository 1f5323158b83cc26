"""Writes the type stubs of the package that was built in a folder.

usage: stubs.py FOLDER
"""

import importlib
import re
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

folder = Path(sys.argv[1])
sys.path.insert(0, str(folder))
for module, file in {"_native": "_native.pyi", "_native.backend": "backend.pyi"}.items():
    imported = importlib.import_module(f"cudnnkit.{module}")
    stubs = StubGen(imported, quiet=True)
    stubs.put(imported)
    # A stub's name is that of its file, and an extension has no folder to hold its submodules.
    text = stubs.get().replace("cudnnkit._native.backend", "cudnnkit.backend")
    text = text.replace("cudnnkit._native import backend as backend", "cudnnkit import backend")
    # Values compare by element, which is not what `object` declares.
    text = re.sub(r"def __(eq|ne)__.*", r"\g<0>  # type: ignore[override]", text)
    (folder / "cudnnkit" / file).write_text(text.replace("os.PathLike", "os.PathLike[str]"))
