#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
debian_source patch-source patch
conda_package patch-2.7 patch=2.7.6
conda_package patch-2.8 patch=2.8
old=$programs/patch-2.7/bin/patch new=$programs/patch-2.8/bin/patch

# The data directory starts empty. No cell and no rule is written.
data=$report/oracle
rm -rf "$report"
mkdir -p "$report/src"
cp -r "$programs/patch-source/tests" "$report"
cp "$examples/patch/suite.sh" "$report/tests"
(cd "$report/tests" && shadow --data "$data" harvest --bin "$old" --at ../src/patch -- sh suite.sh)

exits 2 shadow --data "$data" replay --golden "$old" --candidate "$new" --out "$report/upgrade"
exits 0 shadow --data "$data" replay --golden "$report/upgrade/recorded/golden" --candidate "$old" --out "$report/again"
[ "$(grep -c '^ *- id: ' "$data/cells/harvested.yaml")" -ge 200 ]
for change in 'f.orig modified' 'Using Plan A'; do
    grep -qF "$change" "$report/upgrade/report.md"
done
