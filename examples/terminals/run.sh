#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
conda_package terminals less sqlite
export PATH=$PATH:$programs/terminals/bin
exits 0 shadow --data "$examples/terminals" replay --golden plain --candidate plain --out "$report"
gate "$examples/terminals" --golden plain --candidate planted
prove "$examples/terminals"
