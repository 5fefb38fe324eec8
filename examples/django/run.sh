#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
pypi_packages django-4.2 Django==4.2.30
pypi_packages django-5.2 Django==5.2.20

# The data directory starts with the service and the site's code. No cell and no rule is written.
data=$report/oracle
rm -rf "$report"
mkdir -p "$data/fixtures"
cp "$examples/django/oracle.yaml" "$data"
cp "$examples/django/wallet.py" "$data/fixtures"
cp "$examples/django/truth.json" "$data"

shadow --data "$data" --product-root "$programs" harvest --bin django4 --service default \
    -- python3 "$examples/django/wallet_tests.py"
gate "$data" --product-root "$programs" --golden django4 --candidate django5
