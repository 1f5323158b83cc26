#!/usr/bin/env bash
# Fails if folders of lib/ include each other, directly or through others.
source .ci/common.sh

grep -rEo '^#include "\w+/' lib | sed -E 's|^lib/(\w+)/.*"(\w+)/|\2 \1|' | tsort | xargs
