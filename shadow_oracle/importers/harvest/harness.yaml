# Variables that shells, test runners and build tools set for themselves. A harvested cell gets one only if the call
# does something else without it.
variables: >-
  (?x) _ | (OLD)?PWD | SHLVL | TMP(DIR)? | TEMP | SHADOW_\w+ | BASH_FUNC_.+ | (BASH|SHELL)OPTS
  | MAKE(FLAGS|LEVEL|OVERRIDES)? | MAKE_TERM\w+ | MFLAGS | (abs_)?(top_)?(src|build)dir | CTEST_\w+ | MESON_\w+
  | MALLOC_PERTURB_ | PYTEST_\w+ | COV_CORE_\w+ | COVERAGE_\w+ | TOX_\w+ | VIRTUAL_ENV\w* | UV | UV_RUN_\w+
  | BATS_\w+ | HARNESS_\w+ | TAP_\w+ | TEST2?_ACTIVE | TEST(DIR|FILE|SHELL|TMP) | CRAMTMP | SHARNESS_\w+
  | npm_\w+ | INIT_CWD | NODE_TEST_\w+ | JEST_\w+ | VITEST\w* | CARGO(_(PKG|MANIFEST|BIN|TARGET)_\w+)?
# Folders that are looked into only when a call names them.
folders: [node_modules, __pycache__, .venv, .tox, .shadow, .mypy_cache, .pytest_cache, .ruff_cache]
# Caches that hold inode numbers or paths, and so differ on every run. A cell that writes one has it under `ignore_files`.
bookkeeping: ['*.git/index', __pycache__, .mypy_cache, .pytest_cache, .ruff_cache]
