#!/usr/bin/env bash
# Fuzzes the case-line parser, for FUZZ_SECONDS or half a minute.
source .ci/common.sh

build_sanitized

# Each known case, valid or not, is a seed.
corpus=$scratch/corpus
mkdir -p "$corpus"
grep -hv -e '^#' -e '^$' test/cases/*.txt | split -l 1 -a 3 - "$corpus/seed-"

log=$scratch/fuzz.log
status=0
with_fixed_addresses "$scratch/sanitize/test/fuzz_case_line" "$corpus" -timeout=10 \
  "-max_total_time=${FUZZ_SECONDS:-30}" "-artifact_prefix=$scratch/" >"$log" 2>&1 || status=1
tail -n $((status ? 80 : 2)) "$log"
exit $status
