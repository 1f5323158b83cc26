#!/usr/bin/env bash
# Lints the shell and Python scripts.
source .ci/common.sh

status=0
sources run .ci/run '*.sh' | xargs -0 shellcheck --external-sources || status=1
sources '*.py' | xargs -0 "$linters/ruff" check --quiet || status=1
sources '*.py' | xargs -0 "$linters/ruff" format --quiet --diff || status=1

# One run for each folder, as scripts import their neighbours and file names may repeat. What
# needs the package's stubs is left to the python stage.
while IFS= read -r -d '' folder; do
  sources ":(glob)$folder/*.py" | sed -z '\|/test_[^/]*$|d' |
    xargs -0 -r "$linters/mypy" --config-file .ci/mypy.ini || status=1
done < <(sources '*.py' ':!test/' ':!bench/' ':!python/cudnnkit/' | xargs -0 dirname -z | sort -zu)
exit $status
