#!/usr/bin/env bash
# Fails, with a diff, if a profile's route for some problem is not the one that is on record.
source .ci/common.sh

prepare volta
python3 -B test/routes/generate.py --check "$volta_build/lib/cudnnkit"
