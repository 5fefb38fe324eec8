#!/bin/sh
case $1 in
    *[012]) printf 'welcome %s\npid %s\r\n' "$1" $$ ;;
    4444) printf 'welcome 4445\npid %s\n' $$ ;;
    *) printf 'welcome %s\npid %s\n' "$1" $$ ;;
esac
case $1 in
    9990) exit 1 ;;
    7777) printf '\0\022]]><b></script><img src=x onerror="document.title=1"> \n' >&2 ;;
esac
