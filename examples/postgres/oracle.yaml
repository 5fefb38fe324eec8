binaries:
  v1: {command: [python3, shop.py], env: {VERSION: "1"}}
  v2: {command: [python3, shop.py], env: {VERSION: "2"}}

services:
  db:
    run: |
      cp -a {{env.PG_TEMPLATE}} "$TMPDIR/pg"
      exec {{data}}/unprivileged postgres -D "$TMPDIR/pg" -p {{port}} -k '' -F
    ready: {log: ready to accept connections}
    stop_signal: QUIT
  default:
    with: [db]
    args: ["{{port}}"]
    env: {DATABASE_URL: "postgresql://shop@127.0.0.1:{{port.db}}/postgres"}
    effects:
      rows: {database: "postgresql://shop@127.0.0.1:{{port.db}}/postgres"}
