#!/usr/bin/env bash
# The host suite under AddressSanitizer and UndefinedBehaviorSanitizer. The longest replays would take
# CI past its time, so they run only with SANITIZE=all.
source .ci/common.sh

long='/(forced|attention|attention_kernels|scaling|tensor_cores)_test$|(transformer|attention) replayed|_lean$'
build_sanitized
mapfile -t names < <(meson introspect --tests "$scratch/sanitize" |
  jq -r --arg long "$long" --arg wanted "${SANITIZE:-}" \
    '.[] | select(.suite == ["cudnnkit:host"]).name | select($wanted == "all" or (test($long) | not))')
with_fixed_addresses meson test -C "$scratch/sanitize" --no-rebuild --suite host \
  --print-errorlogs -t 10 "${names[@]}"
