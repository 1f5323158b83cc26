#!/usr/bin/env bash
# Tests the search for cuDNN and CUDA on imitations of each kind of installation.
source .ci/common.sh

python3 -B test/package/discovery_test.py
