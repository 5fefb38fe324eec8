#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export SHADOW_CACHE=$work/cache SHADOW_DATA=$examples/revisions/oracle
git init -q "$work/sqlparse"
cd "$work/sqlparse"

for version in 0.4.2 0.4.3 0.4.4 0.5.0 0.5.1 0.5.2 0.5.3; do
    release=$programs/sqlparse-$version
    [ -d "$release" ] || python3 -m pip install -q --disable-pip-version-check --no-compile --no-deps \
        --target "$release" "sqlparse==$version"
    rm -rf sqlparse && cp -r "$release/sqlparse" .
    git add -A && git -c user.name=example -c user.email=example@example.com commit -qm "Release $version"
done

exits 2 shadow bisect --golden git:HEAD~6 --candidate git:HEAD --out "$report/bisect"
exits 2 shadow replay --golden git:HEAD~6 --candidate git:HEAD --coverage --out "$report/coverage"
python3 "$examples/revisions/confirm.py" "$report"
