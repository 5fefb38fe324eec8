#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
[ "$(id -u)" = 0 ] || { echo "This example changes the owners of files, so it runs only as root."; exit 0; }
debian_package uutils rust-coreutils=0.0.17-2
gate "$examples/uutils" --product-root "$programs/uutils" --golden gnu --candidate uutils
