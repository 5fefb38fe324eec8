#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
here=$examples/postgres
PG_TEMPLATE=$(mktemp -d)
trap 'rm -rf "$PG_TEMPLATE"' EXIT
# Under root the server runs as `nobody`, who may not be able to reach this checkout.
"$here/unprivileged" test -r "$programs" 2>/dev/null || programs=$PG_TEMPLATE.programs
trap 'rm -rf "$PG_TEMPLATE" "$PG_TEMPLATE.programs"' EXIT
conda_package postgresql-17 postgresql=17
export PG_TEMPLATE PATH=$programs/postgresql-17/bin:$PATH

# The template is made once. Each boot then starts from a copy of it.
[ "$(id -u)" = 0 ] && chown nobody "$PG_TEMPLATE"
"$here/unprivileged" initdb --no-sync --auth trust --username shop --wal-segsize 1 "$PG_TEMPLATE" >/dev/null
"$here/unprivileged" postgres --single -D "$PG_TEMPLATE" -c log_checkpoints=off postgres <"$here/schema.sql" >/dev/null

exits 0 shadow --data "$here" replay --golden v1 --candidate v1 --out "$report"
gate "$here" --golden v1 --candidate v2
grep -q 'invoices added row id=1 tax_cents' "$report/report.md"
