"""Writes a weak definition of every driver function, since cuDNN wants all that it looks up.

usage: refusing_functions.py OUTPUT INCLUDE_FOLDER...
"""

import re
import sys
from pathlib import Path

CUDA_ERROR_STUB_LIBRARY = 34

output, *folders = map(Path, sys.argv[1:])
header = next(folder / "cuda.h" for folder in folders if (folder / "cuda.h").is_file())
names = sorted(set(re.findall(r"\bcu[A-Z]\w+", header.read_text(errors="replace"))))
body = f"{{ return {CUDA_ERROR_STUB_LIBRARY}; }}"
output.write_text("".join(f'extern "C" [[gnu::weak]] int {name}() {body}\n' for name in names))
