#!/usr/bin/env bash
# Builds and runs a program outside the checkout, against each form of the package.
source .ci/common.sh

prepare default
test/package/check.sh --no-skip "$default_build"
