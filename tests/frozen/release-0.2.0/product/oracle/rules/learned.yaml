# Written by `shadow learn`, which rewrites it. Review it like code: what a rule covers is no longer compared.
# To change a rule for good, move it to rules.yaml under an id of your own.
_format: 1
rules:
  - id: learned/jwt-2f293c
    why: A token differs between runs of one binary. Opened, all of it that does not move is compared.
    cells: '^noise\|token$'
    in: [body]
    decode: jwt
  - id: learned/epoch-iat-9c70b9
    why: It differs between runs of one binary.
    cells: '^noise\|token$'
    in: [body]
    match: '\biat=(?P<value>\d{10})\b'
    mask: '<EPOCH>'
    retain: [time]
    samples: ['1798694863', '1798694864', '1798694865']
  - id: learned/size-wrote-f36590
    why: It differs between runs of one binary.
    cells: '^noise\|size$'
    in: [body]
    match: '\bwrote (?P<value>\d+(?:\.\d+)? (?:[kKMGT]i?[Bb]?|B|bytes?))$'
    mask: '<SIZE>'
    retain: [zero, magnitude]
    within: 10
    samples: ['210.3 kB', '352.4 kB', '308.5 kB']
  - id: learned/timestamp-expires-63acb0
    why: It differs between runs of one binary.
    cells: '^noise\|expiry$'
    in: [body]
    match: '\bexpires (?P<value>\d{4}-\d\d-\d\dT\d\d?:\d\d?:\d\d?Z)$'
    mask: '<TS>'
    retain: [time]
    samples: ['2026-12-31T06:27:43Z', '2026-12-31T06:27:44Z', '2026-12-31T06:27:45Z']
  - id: learned/uuid-id-afc0bd
    why: It differs between runs of one binary.
    cells: '^flow\|order$'
    in: [body]
    match: '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$'
    pointer: /id
    intern: UUID
    retain: [version, randomness]
    samples: ['(36 characters)']
  - id: learned/uuid-request-e787dd
    why: It differs between runs of one binary.
    cells: '^noise\|identifier$'
    in: [body]
    match: '\brequest (?P<value>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$'
    intern: UUID
    retain: [version, randomness]
    samples: ['(36 characters)']
  - id: learned/hex-jti-bcd12f
    why: It differs between runs of one binary.
    cells: '^noise\|token$'
    in: [body]
    match: '\bjti=''(?P<value>[0-9a-f]{32})\b'
    intern: ID
    retain: [randomness]
    samples: ['(32 characters)']
