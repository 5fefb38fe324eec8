# The programs that an example may run besides the binary. A cell is run without a question, so one that installs,
# downloads or gains rights is not among them.
utilities: [
  ':', '[', awk, base64, basename, bzip2, cat, cd, chmod, cmp, column, comm, cp, cut, diff, dirname, echo, expand,
  export, expr, 'false', find, fold, for, grep, gunzip, gzip, head, hexdump, join, ln, ls, md5sum, mkdir, mv, nl, od,
  paste, printf, pwd, read, rev, rm, rmdir, sed, seq, sha1sum, sha256sum, sort, tac, tail, tar, tee, test, touch, tr,
  'true', umask, uniq, unset, wc, xxd, xz, 'yes', zcat]
# Those of them that leave something behind for the commands that follow.
with_effects: [bzip2, cd, chmod, cp, export, gunzip, gzip, ln, mkdir, mv, rm, rmdir, tar, tee, touch, umask, unset, xz]
# A call with one of these among its first two arguments prepares for the examples in later blocks too.
preparing: [add, build, config, create, generate, import, init, insert, new, put, set, setup]
