# Runs GNU patch's tests as `make check` would, with no need to configure the source.
export srcdir=$PWD abs_top_builddir=${PWD%/*}
failed=
for test in $(sed -n '/^TESTS =/,/^$/p' Makefile.am | grep -o '[a-z][a-z0-9-]*'); do
    bash "./$test" </dev/null >/dev/null 2>&1 || failed="$failed $test"
done
echo "Failed or skipped:${failed:- none}"
