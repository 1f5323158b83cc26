#!/usr/bin/env bash
# The tests on CUDA 12 and cuDNN 9.10, then every valid case planned and replayed for each card.
source .ci/common.sh

status=0
./run --stack volta test || status=1
for card in p100 v100 t4 a100; do
  echo "--- $card"
  ./run --stack volta tool check --gpu "$card" --host --cases test/cases/valid.txt || status=1
done
exit $status
