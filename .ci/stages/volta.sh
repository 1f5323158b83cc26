#!/usr/bin/env bash
# The tests on CUDA 12 and cuDNN 9.10, then every valid case planned and replayed for each card:
# with no driver, and with the stand-in that lets cuDNN compile its run-time engines.
source .ci/common.sh

status=0
run_on volta test || status=1
replay_valid_cases "$volta_build/lib/cudnnkit" p100 v100 t4 a100 || status=1
# The tests have replayed these for the V100.
CASES=transformer replay_valid_cases "$volta_build/lib/cudnnkit" p100 t4 || status=1
CASES=attention replay_valid_cases "$volta_build/lib/cudnnkit" p100 t4 || status=1
CASES=weights replay_valid_cases "$volta_build/lib/cudnnkit" p100 t4 || status=1
echo "--- with the stand-in driver"
LD_LIBRARY_PATH=$volta_build/test/driver replay_valid_cases "$volta_build/lib/cudnnkit" p100 v100 ||
  status=1
exit $status
