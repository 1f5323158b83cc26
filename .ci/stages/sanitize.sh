#!/usr/bin/env bash
# The host suite under AddressSanitizer and UndefinedBehaviorSanitizer.
source .ci/common.sh

build_sanitized
with_fixed_addresses meson test -C "$scratch/sanitize" --no-rebuild --suite host \
  --print-errorlogs -t 10
