# Always on. A rule with `draw` acts only on what the harness itself chose for the run.
rules:
  - {id: work, draw: work, in: "*", mask: <WORK>, optional: true}
  - {id: home, draw: home, in: "*", mask: <HOME>, optional: true}
  - {id: tmp, draw: tmp, in: "*", mask: <TMP>, optional: true}
  - {id: bin, draw: bin, in: "*", mask: <BIN>, optional: true}
  - {id: scratch, draw: scratch, in: "*", mask: <SCRATCH>, optional: true}
  - {id: install, draw: install, in: "*", mask: <INSTALL>, optional: true}
  - {id: source, draw: source, in: "*", mask: <SOURCE>, optional: true}
  - {id: data, draw: data, in: "*", mask: <DATA>, optional: true}
  - {id: root, draw: root, in: "*", mask: <ROOT>, optional: true}
  - id: address
    why: A URL side's own address becomes that of a service which the tool started, where it is the right one.
    draw: address
    in: "*"
    mask: <HOST>
    optional: true
  - id: port
    why: After a host, after a word that announces a port, or as the whole of a text.
    draw: port
    in: "*"
    match: '(?i)(?:(?<!")(?::|%3A)|(?:port\w*|listen\w*|bound|bind\w*|serving|running|ready|started|tcp|udp|-p)\W{1,4}(?:(?:on|at|to|is)\W+)?|(?:localhost|\d\.\d+\.\d+\.\d+)\W{1,4}|\A(?=\d+\s*\Z))(?P<value>\d{2,5})(?!\d)'
    mask: <PORT>
    optional: true
  - {id: port-member, draw: port, in: "*", key: '(?i).*(port|listen).*', match: '^\d+$', mask: <PORT>, optional: true}
  - id: created
    why: When a metric's series was made, if a probe saw that happen.
    draw: created
    in: "*"
    key: '.*_created(\{.*\})?'
    match: '^.+$'
    mask: <CREATED>
    optional: true
  - {id: date, header: date, mask: <DATE>, optional: true}
  - id: content-length
    why: The driver marks a length that is right for the bytes on the wire.
    in: "*"
    header: content-length
    match: '^\d+ \(correct\)$'
    mask: <LENGTH>
    optional: true
