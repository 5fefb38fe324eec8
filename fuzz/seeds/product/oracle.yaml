_both: &both {command: [python3, "{{root}}/main.py"], pin: ["{{root}}/main.py"]}
binaries:
  old: {<<: *both, version: "1.0", env: {A: b}, argv0: a}
  new: {url: "https://example.test/{{version}}.tgz", version: "2", member: a}
env: {B: "{{work}}"}
secrets: [TOKEN]
ignore_files: ["*.log"]
body_is_contract: [a]
changelog: changes.txt
build: {run: "make {{out}}", command: ["{{out}}/a"]}
services:
  db: {run: "db {{port}}"}
  default:
    with: [db]
    args: [serve, "{{port}}"]
    files: {config.json: {from: fixtures/a.txt, template: true}}
    ready: {get: /health}
    effects:
      usage: {get: /usage, as: counters}
      metrics: {get: /metrics, as: prometheus, only: ^a_}
      audit: {file: audit.log, as: appended}
      rows: {database: "sqlite:///a.db"}
mutants: {wrong: {bin: new, reds: ["a|one"]}}
