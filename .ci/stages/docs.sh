#!/usr/bin/env bash
# Fails if the generated parts of the documentation have drifted from the code.
source .ci/common.sh

[[ -f doc/generate.py ]] || exit 77
prepare volta
python3 -B doc/generate.py --check "$volta_build/lib/cudnnkit"
