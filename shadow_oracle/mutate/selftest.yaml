needs: [cat]
files:
  old: |
    #!/bin/sh
    echo "total 3, process $$"
  same: |
    #!/bin/sh
    printf 'total 3, process %s\n' "$$"
  miscounts: |
    #!/bin/sh
    echo "total 4, process $$"
  litters: |
    #!/bin/sh
    echo "total 3, process $$"
    cat </dev/null >stray
  oracle/cells.yaml: |
    cells:
      - {id: "t|one", exec: {args: [one]}}
      - {id: "t|two", exec: {args: [two]}}
  oracle/rules.yaml: |
    rules:
      - {id: pid, match: 'process (?P<value>\d+)', mask: <PID>}
_gap: &needs-fixture |
  cells:
    - {id: "t|one", exec: {args: [one]}}
    - {id: "t|two", exec: {args: [two]}, needs_fixture: true}
_entry: &entry |
  accepted:
    - id: four
      cells: '^t\|'
      expected_cells: 2
      rationale: Counts the last one too.
cases:
  - part: recorder
    shows: two binaries that behave alike pass
    commands: [replay --golden ./old --candidate ./same]
    exit: 0
    says: 2 pass
  - part: recorder
    shows: one stray file fails
    commands: [replay --golden ./old --candidate ./litters]
    exit: 2
    says: effects.files
  - part: recorder
    shows: two binaries that cannot start fail alike, and do not pass
    files: {old: "#!/bin/sh\nexit 127\n"}
    commands: [replay --golden ./old --candidate ./old]
    exit: 2
    says: broken
  - part: normalizer
    shows: noise under a rule passes
    commands: [record --bin ./old, replay --candidate ./old]
    exit: 0
    says: 2 pass
  - part: normalizer
    shows: the same noise with no rule fails
    files: {oracle/rules.yaml: ""}
    commands: [replay --golden ./old --candidate ./old]
    exit: 2
    says: 2 fail
  - part: normalizer
    shows: a change beside the masked text fails
    commands: [replay --golden ./old --candidate ./miscounts]
    exit: 2
    says: total 4
  - part: judge
    shows: a difference that an entry names is accepted
    files: {oracle/accepted-differences.yaml: *entry}
    commands: [replay --golden ./old --candidate ./miscounts]
    exit: 0
    says: 2 accepted
  - part: judge
    shows: the same entry does not forgive a critical class
    files: {oracle/accepted-differences.yaml: *entry}
    commands: [replay --golden ./old --candidate ./litters]
    exit: 2
    says: 2 fail
  - part: fixture gate
    shows: a cell without its fixture, named as a gap, lets the gate pass
    files:
      oracle/cells.yaml: *needs-fixture
      oracle/accepted-gaps.yaml: |
        accepted:
          - {cells: "t|two", expected_cells: 1, reason: absent-fixture, owner: selftest, rationale: Not written yet.}
    commands: [replay --golden ./old --candidate ./same]
    exit: 0
    says: 1 gap
  - part: fixture gate
    shows: the same cell, unnamed, does not
    files: {oracle/cells.yaml: *needs-fixture}
    commands: [replay --golden ./old --candidate ./same]
    exit: 1
    says: 1 incomplete
  - part: merge
    shows: all the shards of one binary pass as a whole
    commands:
      - record --bin ./same --shard 1/2 --out a
      - record --bin ./same --shard 2/2 --out b
      - merge a b --out whole
      - replay --golden ./old --candidate whole
    exit: 0
    says: 2 pass
  - part: merge
    shows: a lost shard fails
    commands: [record --bin ./same --shard 1/2 --out a, replay --golden ./old --candidate a]
    exit: 2
    says: missing.candidate
  - part: merge
    shows: a shard of another binary is refused
    commands:
      - record --bin ./same --shard 1/2 --out a
      - record --bin ./old --shard 2/2 --out b
      - merge a b --out whole
    exit: 3
    says: one binary
  - part: mutation
    shows: cells under a narrow rule are proven
    commands: [record --bin ./old --out golden, mutate --golden golden]
    exit: 0
    says: proven
  - part: mutation
    shows: a rule that masks everything is named
    files: {oracle/rules.yaml: "rules: [{id: everything, in: [body], match: '(?s).+', mask: <ALL>}]"}
    commands: [record --bin ./old --out golden, mutate --golden golden]
    exit: 2
    says: everything
_service: &service
  server.py: |
    import os, socket, sys

    # Fixed bytes, so that the tool's own framing is not checked against itself.
    UPGRADE = (b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
               b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n")
    billed = 0
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    while True:
        peer = listener.accept()[0]
        with peer, peer.makefile("rb") as stream:
            request = stream.readline()
            while stream.readline().strip():
                pass
            if b"/session" in request:
                peer.sendall(UPGRADE + bytes.fromhex(os.environ.get("FRAMES", "8102 6869 8802 03e8")))
                peer.shutdown(socket.SHUT_WR)
                stream.read()
            elif b"/buy" in request:
                billed += int(os.environ.get("PRICE", "5"))
                peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nsold")
            elif request:
                status = os.environ.get("USAGE", "200 OK").encode()
                peer.sendall(b'HTTP/1.0 %s\r\n\r\n{"billed": %d}' % (status, billed))
  oracle/oracle.yaml: |
    binaries:
      sound: &sound {command: ["{{env.SELFTEST_PYTHON}}", -I, -S, "{{root}}/server.py"]}
      dearer: {<<: *sound, env: {PRICE: 6}}
      unreadable: {<<: *sound, env: {USAGE: 500 Internal Server Error}}
      fragmenting: {<<: *sound, env: {FRAMES: 0101 68 8001 69 8802 03e8}}
      aborting: {<<: *sound, env: {FRAMES: 8102 6869 8802 03f3}}
      mute: {<<: *sound, env: {FRAMES: 8802 03e8}}
    services:
      default:
        args: ["{{port}}"]
        effects: {usage: {get: /usage, as: counters}}
  oracle/cells.yaml: |
    cells:
      - {id: buy, http: {path: /buy}, expect: {status: 200}}
      - {id: session, ws: {path: /session, script: [await_opcode: text, await: close]}, expect: {status: 101}}
_suite: &suite
  oracle/rigs.yaml: |
    rigs: [{id: unit, run: 'printf "1..1\nok 1 - adds\n"'}]
_script: &script
  oracle/cells.yaml: |
    cells: [{id: where, script: {name: where.sh}}]
  oracle/scripts/where.sh: |
    #!/bin/sh
    [ -f "$SHADOW_TOOL_DIR/__main__.py" ] && place=installed || place=$SHADOW_TOOL_DIR
    echo "{\"body\": \"the tool is $place\"}" >"$SHADOW_CAPTURE"
_counted: &counted
  count.sh: |
    # ci-checks: stdout /(\d+) checked/ >= 2
    echo "$# checked"
further_cases:
  - part: config mutation
    shows: a change is applied
    files: {config.yaml: "price: 5", change.yaml: "[set: {price: 6}]"}
    commands: [apply-mutation config.yaml change.yaml]
    exit: 0
    says: "price: 6"
  - part: config mutation
    shows: one that leaves the file as it was fails
    files: {config.yaml: "price: 5", change.yaml: "[set: {price: 5}]"}
    commands: [apply-mutation config.yaml change.yaml]
    exit: 2
    says: no effect
  - part: owed baseline
    shows: a whole corpus meets its floor
    commands: [cells --write, cells --check]
    exit: 0
    says: floor 2
  - part: owed baseline
    shows: a cell swapped for another fails
    files: {oracle/owed-baseline.txt: "t|one\nt|three\n"}
    commands: [cells --check]
    exit: 2
    says: t|three
  - part: owed baseline
    shows: an empty one is refused
    files: {oracle/owed-baseline.txt: ""}
    commands: [cells --check]
    exit: 3
    says: owed-baseline.txt
  - part: rigs ledger
    shows: a suite that keeps its rows passes
    files: *suite
    commands: [rigs-ledger --rebaseline, rigs-ledger --check]
    exit: 0
    says: "1 row: 1 passed"
  - part: rigs ledger
    shows: a lost row fails
    files: {<<: *suite, oracle/rigs-baseline.tsv: "format\t1\npass\tunit|adds\npass\tunit|divides\n"}
    commands: [rigs-ledger --check]
    exit: 2
    says: unit|divides
  - part: rigs ledger
    shows: a check with no baseline is refused
    files: *suite
    commands: [rigs-ledger --check]
    exit: 3
    says: needs a baseline
  - part: scripts
    shows: one is told where the tool is installed
    files: *script
    commands: [capture --bin ./old where]
    exit: 0
    says: the tool is installed
  - part: scripts
    shows: a caller that names another place is believed
    files: *script
    env: {SHADOW_TOOL_DIR: elsewhere}
    commands: [capture --bin ./old where]
    exit: 0
    says: the tool is elsewhere
  - part: scripts
    shows: one that meets its floor passes
    files: *counted
    commands: [run count.sh a b]
    exit: 0
    says: measured=2
  - part: scripts
    shows: one that exits 0 with no work done fails
    files: *counted
    commands: [run count.sh]
    exit: 2
    says: VACUOUS
  - part: probes
    shows: a server that bills as before passes
    files: *service
    commands: [replay --golden sound --candidate sound --cell buy]
    exit: 0
    says: 1 pass
  - part: probes
    shows: the same answer with a larger bill fails
    files: *service
    commands: [replay --golden sound --candidate dearer --cell buy]
    exit: 2
    says: effects.usage
  - part: probes
    shows: a probe that neither side can read fails
    files: *service
    commands: [replay --golden unreadable --candidate unreadable --cell buy]
    exit: 2
    says: the probe "usage"
  - part: sessions
    shows: the same frames pass
    files: *service
    commands: [replay --golden sound --candidate sound --cell session]
    exit: 0
    says: 1 pass
  - part: sessions
    shows: the same message in two fragments fails
    files: *service
    commands: [replay --golden sound --candidate fragmenting --cell session]
    exit: 2
    says: continuation
  - part: sessions
    shows: another close code fails
    files: *service
    commands: [replay --golden sound --candidate aborting --cell session]
    exit: 2
    says: "1011"
  - part: sessions
    shows: a message that neither side sends fails
    files: *service
    commands: [replay --golden mute --candidate mute --cell session]
    exit: 2
    says: was never met
