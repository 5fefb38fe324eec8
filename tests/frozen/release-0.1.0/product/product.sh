# The product that this folder's recordings were made from. BUILD is old, new or unreviewed.
here=${0%/*}
case $1 in
print) exec cat "$here/outputs/$BUILD/$2" ;;
complain) exec cat "$here/outputs/$BUILD/$2" >&2 ;;
save) exec cat "$here/outputs/$BUILD/$2" >"$2" ;;
serve) exec python3 -S -B "$here/server.py" "$2" ;;
noise) exec python3 -S -B "$here/noise.py" "$2" ;;
esac
