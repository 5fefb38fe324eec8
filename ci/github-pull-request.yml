# Gates a pull request against its merge base, with no stored golden. Copy to .github/workflows/, and set SHADOW_SOURCE.
# The findings, the commit behind each, and the changed lines that no cell ran appear in the job's summary.
name: shadow pull request
on: pull_request
permissions:
  contents: read
env:
  # What pip installs: a wheel, or "shadow-oracle[coverage] @ git+URL@tag". Pin it, since the tool decides the verdict.
  SHADOW_SOURCE: ./tools/shadow-oracle[coverage]
  # Empty for a language that is not measured, or --refuse-unreached to require that each changed line runs.
  COVERAGE: --coverage
  # Three dots name the commit at which the pull request left its base.
  GOLDEN: git:${{ github.event.pull_request.base.sha }}...HEAD

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          submodules: recursive
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # Set up whatever else the product's build needs here.
      - name: Install
        run: pip install "$SHADOW_SOURCE"
      - name: Judge
        id: judge
        run: |
          code=0
          shadow replay --golden "$GOLDEN" --candidate git:HEAD ${COVERAGE:+"$COVERAGE"} --out report || code=$?
          echo "code=$code" >>"$GITHUB_OUTPUT"
          exit "$code"
      # The step above has failed the job already, and has written the findings.
      - name: Find the commits
        if: ${{ !cancelled() && steps.judge.outputs.code == '2' }}
        run: |
          GITHUB_ACTIONS='' GITHUB_STEP_SUMMARY='' shadow bisect --golden "$GOLDEN" --candidate git:HEAD \
            --out report/bisect || [ $? -eq 2 ]
          cat report/bisect/bisect.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: report, path: report}
