#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
# Under root the server runs as `nobody`, who may not be able to reach this checkout.
if ! "$examples/postgres/unprivileged" test -r "$programs" 2>/dev/null; then
    programs=$(mktemp -d)
    trap 'rm -rf "$programs"' EXIT
    chmod 755 "$programs"
fi
conda_package postgresql-16 postgresql=16
conda_package postgresql-17 postgresql=17
export PATH=$programs/postgresql-17/bin:$PATH   # one psql for both sides
gate "$examples/sql-postgres" --product-root "$programs" --golden postgresql-16 --candidate postgresql-17
