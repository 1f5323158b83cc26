"""Runs the cells of the notebook, on a short list of cases."""

import json
import tempfile
from pathlib import Path

import matplotlib

NOTEBOOK = Path(__file__).parents[2] / "examples/applications/first_report.ipynb"

matplotlib.use("agg")
with tempfile.TemporaryDirectory() as folder:
    cases = Path(folder, "cases.txt")
    cases.write_text("matmul a=64x32 b=32x16\nattention q=1x2x64x32 k=1x2x64x32 dtype=f16\n")
    names = {}
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
        if "parameters" in cell["metadata"].get("tags", []):
            names["QUALIFY_OPTIONS"] = ["--seconds", "1", "--cases", str(cases)]
            names["REPORT"] = f"{folder}/report.json"

print(names["counts"], names["times"], sep="\n")
assert names["counts"].passed["cases"] == 2
assert names["counts"].failed.sum() == 0
if names["has_gpu"]:
    assert names["cases"].median_us.count() == 2
    assert len(names["axes"].patches) == len(names["CALLS"])
else:
    print("SKIPPED: the times and the plot, since there is no GPU.")
