#!/usr/bin/env bash
# The README's test command, with warnings as errors.
source .ci/common.sh

./run test
./run demo
