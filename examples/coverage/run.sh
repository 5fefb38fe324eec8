#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
need gcc
need node
conda_package go go-nocgo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH=$PATH:$programs/go/bin SHADOW_CACHE=$work/cache GOCACHE=$programs/go/cache CGO_ENABLED=0

for language in c node go; do
    cp -r "$examples/coverage/$language" "$work/$language"
    cd "$work/$language"
    git init -q && git add . && git -c user.name=example -c user.email=example@example.com commit -qm 'Add a server'
    sed -i 's|RAN|& still|; s|UNREACHED|& still|; s|^#include <stdio.h>|& /* still */|' server.*
    exits 1 shadow --data "$examples/coverage/oracle" replay --golden git:HEAD --candidate git:. --refuse-unreached \
        --out "$report/$language"
    grep -qF '1 of 2 changed lines ran' "$report/$language/report.md"
    grep -qF "No cell ran $(grep -Hn UNREACHED server.* | cut -d: -f1,2 | sed 's/:/: /')." "$report/$language/report.md"
done
grep -qE 'Not counted, as declarations.*: server.c: [0-9]+\.' "$report/c/report.md"
