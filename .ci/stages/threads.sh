#!/usr/bin/env bash
# The host tests that start threads, under ThreadSanitizer.
source .ci/common.sh

TARGET=test/thread_tests build_variant threads -Db_sanitize=thread -Dexamples=disabled \
  -Db_lundef=false -Doptimization=0 '-Dcpp_args=-gline-tables-only -O0'
export TSAN_OPTIONS=halt_on_error=1:suppressions=$PWD/.ci/races.supp
# cuDNN asks for the local time. With no TZ, glibc reallocates under a lock that TSan cannot see.
export TZ=UTC
# Each file gets a process, as in the suite: cuDNN's answers for one card can depend on the card that
# it was asked about first.
for file in parallel_test planning_threads_test store_test; do
  with_fixed_addresses "$scratch/threads/test/thread_tests" "--source-file=*/$file.cpp"
done
