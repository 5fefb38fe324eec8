Set up:

  $ cat > in.txt <<END
  > a
  > END
  $ tool "$TESTDIR/manual.t" < in.txt
  a (re)
  [1]
