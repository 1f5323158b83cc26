"""Compiles extension.cpp, calls it, and checks the result. Exits with 77 if it cannot run.

usage: use_extension.py LIBCUDNNKIT [FOLDER_OF_NVIDIA_HEADERS...]

The library must be built for the major version of CUDA that PyTorch uses.
"""

import sys
import tempfile
from pathlib import Path

try:
    import torch
    from torch.utils import cpp_extension
except ImportError:
    print(f"Skipped: {sys.executable} has no PyTorch.")
    sys.exit(77)
if not torch.cuda.is_available():
    print("Skipped: PyTorch finds no GPU.")
    sys.exit(77)

here, library = Path(__file__).resolve().parent, Path(sys.argv[1]).resolve()
with tempfile.TemporaryDirectory() as folder:
    cpp_extension.load(
        name="example",
        sources=[str(here / "extension.cpp")],
        extra_include_paths=[str(here.parents[2] / "include"), *sys.argv[2:]],
        with_cuda=False,  # There is no device code. The CUDA runtime comes with c10_cuda.
        extra_ldflags=[str(library), f"-Wl,-rpath,{library.parent}", "-lc10_cuda"],
        build_directory=folder,
        is_python_module=False,
    )

# A slice that starts off its alignment, by a transpose that the batch shares.
a, b = torch.randn(4, 33, 21, device="cuda")[..., 1:], torch.randn(7, 20, device="cuda").t()
c = torch.empty(4, 33, 7, device="cuda")
torch.ops.example.matmul(a, b, c)
torch.testing.assert_close(c.cpu(), a.cpu() @ b.cpu())
print("ok: the product matches the CPU")
