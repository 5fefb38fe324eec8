#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
debian_package busybox busybox
busybox=$programs/busybox/bin/busybox
mkdir -p "$report"

for tool in sort uniq cut; do
    exits 2 shadow try "$tool" "$busybox $tool" --runs 600 --out "$report/$tool" | tee "$report/$tool.txt"
    # Both exit 0 on some input and print something else, which is more than a missing option.
    grep -Eq '^ 1\. stdout: ' "$report/$tool.txt"
done

# `sort -R` and `shuf` are random, and that is no difference.
for tool in sort shuf; do
    cp "$(command -v "$tool")" "$report/copy"
    exits 0 shadow try "$tool" "$report/copy" --runs 400 --out "$report/same"
done
