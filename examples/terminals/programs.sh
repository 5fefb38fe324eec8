#!/bin/sh
# Starts the program that its first argument names. With PLANTED set, each has one small change.
program=$1
shift
case $program in
    python) exec python3 -q ${PLANTED:+-O} "$@" ;;               # assertions no longer run
    sqlite) exec sqlite3 ${PLANTED:+-nullvalue NULL} "$@" ;;  # NULL is spelled out
    less) exec less ${PLANTED:+-i} "$@" ;;                        # searches ignore case
    menu) exec python3 "$(dirname "$0")/menu.py" "$@" ;;          # a warning loses its colour
esac
