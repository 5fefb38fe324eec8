binaries:
  postgresql-16: {command: ["{{root}}/postgresql-16/bin/postgres"]}
  postgresql-17: {command: ["{{root}}/postgresql-17/bin/postgres"]}
services:
  default:
    # PostgreSQL refuses to run as root, and `unprivileged` then runs it as `nobody`.
    run: |
      cluster=$TMPDIR/cluster as={{data}}/../postgres/unprivileged
      chmod 777 "$TMPDIR"
      "$as" "$(dirname {{bin}})/initdb" --no-sync --auth trust --username postgres --wal-segsize 1 "$cluster"
      exec "$as" {{bin}} -D "$cluster" -p {{port}} -k '' -F
    ready: {log: ready to accept connections}
    shared: true
    stop_signal: INT
