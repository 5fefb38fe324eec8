# Written by `shadow learn`, which rewrites it. Review it like code: what a rule covers is no longer compared.
# To change a rule for good, move it to rules.yaml under an id of your own.
_format: 1
rules:
  - id: learned/address-at-4c2482
    why: It differs between runs of one binary.
    cells: '^noise\|ids$'
    in: [body]
    match: '\bat (?P<value>0x[0-9a-f]{6,16})$'
    intern: ADDRESS
    samples: ['0x7f6bc3445ca5', '0x7f2678500922', '0x7f147c814031']
  - id: learned/duration-took-b0c5fd
    why: It differs between runs of one binary.
    cells: '^noise\|measures$'
    in: [body]
    match: '\btook (?P<value>(?:\d+ms|\d+\.\d+s))\b'
    mask: '<DURATION>'
    samples: ['457ms', '644ms', '868ms']
  - id: learned/epoch-9aca5b
    why: It differs between runs of one binary.
    cells: '^noise\|clocks$'
    in: [body]
    match: '\bepoch (?P<value>\d{13})$'
    mask: '<EPOCH>'
    samples: ['1798521428752', '1798521429750', '1798521430342']
  - id: learned/epoch-at-fab4c5
    why: It differs between runs of one binary.
    cells: '^noise\|json$'
    in: [body]
    match: '^\d{16}$'
    pointer: /at
    mask: '<EPOCH>'
    samples: ['1798521429142419', '1798521430007505', '1798521430465924']
  - id: learned/size-used-dbc9be
    why: It differs between runs of one binary.
    cells: '^noise\|measures$'
    in: [body]
    match: '\bused (?P<value>\d+(?:\.\d+)? (?:[kKMGT]i?[Bb]?|B|bytes?))$'
    mask: '<SIZE>'
    samples: ['47.3 MiB', '35.9 MiB', '81.5 MiB']
  - id: learned/timestamp-date-160a14
    why: It differs between runs of one binary.
    cells: '^noise\|clocks$'
    in: [body]
    match: '\bDate: (?P<value>[A-Z][a-z]{2}, {1,2}\d\d? [A-Z][a-z]{2} {1,2}\d{4} \d\d?:\d\d?:\d\d? GMT)$'
    mask: '<TS>'
    samples:
      - 'Tue, 29 Dec 2026 05:17:08 GMT'
      - 'Tue, 29 Dec 2026 05:17:09 GMT'
      - 'Tue, 29 Dec 2026 05:17:10 GMT'
  - id: learned/timestamp-started-7c51fe
    why: It differs between runs of one binary.
    cells: '^noise\|clocks$'
    in: [body]
    match: '\bstarted (?P<value>\d{4}-\d\d-\d\dT\d\d?:\d\d?:\d\d?Z)\b'
    mask: '<TS>'
    samples: ['2026-12-29T05:17:08Z', '2026-12-29T05:17:09Z', '2026-12-29T05:17:10Z']
  - id: learned/uuid-finished-71007a
    why: It differs between runs of one binary.
    cells: '^noise\|ids$'
    in: [body]
    match: '\bfinished (?P<value>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$'
    intern: UUID
    samples:
      - f0f0cb84-b688-4e17-abe0-b51ddba62672
      - f5f0b352-5e78-4c58-aa92-5db9dc759e85
      - '38484741-44ee-497b-aa93-168e4572d8d7'
  - id: learned/uuid-id-ae61bd
    why: It differs between runs of one binary.
    cells: '^noise\|json$'
    in: [body]
    match: '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$'
    pointer: /id
    intern: UUID
    samples:
      - c9d64981-99ce-4e5e-a626-abfe57cc63e7
      - '8df83ff9-e537-4478-acc3-6a17fb656de5'
      - '8d6fb66c-f94a-4676-a935-5884685e7c88'
  - id: learned/uuid-request-99569a
    why: It differs between runs of one binary.
    cells: '^noise\|ids$'
    in: [body]
    match: '\brequest (?P<value>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b'
    intern: UUID
    samples:
      - f0f0cb84-b688-4e17-abe0-b51ddba62672
      - f5f0b352-5e78-4c58-aa92-5db9dc759e85
      - '38484741-44ee-497b-aa93-168e4572d8d7'
  - id: learned/uuid-session-80bde5
    why: It differs between runs of one binary.
    cells: '^noise\|files$'
    in: [effects.files]
    match: '\bsession (?P<value>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b'
    pointer: /*/content
    intern: UUID
    samples:
      - b547148d-e1a3-41cb-a219-028d727ecad2
      - a7e09367-5a69-40e9-ad28-49a74f3a7854
      - b83caaf8-b59c-432d-aea2-8ffa3133b088
  - id: learned/hex-digest-03e3e9
    why: It differs between runs of one binary.
    cells: '^noise\|ids$'
    in: [body]
    match: '\bdigest (?P<value>[0-9a-f]{40})$'
    intern: ID
    samples:
      - d05ce7a423b2028dfbfaecb24651826d1bf1286d
      - '2f4db88d293659470ba82f677e60ec533409a967'
      - '545a133e5639506a14684fa4d926fbc2ee7f2b13'
  - id: learned/hex-run-b4b9aa
    why: It differs between runs of one binary.
    cells: '^noise\|files$'
    in: [effects.files]
    match: '\brun-(?P<value>[0-9a-f]{32})\b'
    intern: ID
    samples:
      - b547148de1a381cba219028d727ecad2
      - a7e093675a69e0e92d2849a74f3a7854
      - b83caaf8b59c432d7ea28ffa3133b088
  - id: learned/random-nonce-5c5b02
    why: It differs between runs of one binary.
    cells: '^noise\|ids$'
    in: [body]
    match: '\bnonce (?P<value>[A-Za-z0-9+/]{22}==)$'
    intern: ID
    samples: [Q81m3+QnNqSkwOSPJfpebQ==, kGD15YwU9+yxaoGUwvSscg==, Nr0lQAnmn8Ojt/+QRGjstg==]
  - id: learned/number-load-a26be0
    why: It differs between runs of one binary.
    cells: '^noise\|measures$'
    in: [body]
    match: '\bload (?P<value>\d+\.\d+)$'
    mask: '<NUMBER>'
    samples: ['8.575', '3.591', '7.620']
  - id: learned/number-pid-1e665e
    why: It differs between runs of one binary.
    cells: '^noise\|files$'
    in: [effects.stderr]
    match: '\bpid (?P<value>\d+)$'
    intern: ID
    samples: ['18800', '18928', '18994']
  - id: learned/number-queue-af3c23
    why: It differs between runs of one binary.
    cells: '^noise\|measures$'
    in: [body]
    match: '\bqueue *(?P<value>\d+)\b'
    mask: '<NUMBER>'
    samples: ['57', '41', '7654']
  - id: learned/padding-queue-89b3bf
    why: It differs between runs of one binary.
    cells: '^noise\|measures$'
    in: [body]
    match: '\bqueue(?P<value> +)(?=(?:<[^<>\n]*>|\d+))'
    mask: ' '
    optional: true
    samples: ['     ', '   ']
  - id: learned/items-tags-50a3b5
    why: The order differs between runs of one binary.
    cells: '^noise\|json$'
    in: [body]
    pointer: /tags
    sort: true
    samples: ['fig, apple, pear, cherry, plum', 'pear, cherry, apple, plum, fig']
  - id: learned/keys-b1f318
    why: The order differs between runs of one binary.
    cells: '^noise\|keys$'
    in: [body]
    pointer: ''
    sort: true
    samples: ['pear, plum, cherry, fig, apple', 'apple, plum, pear, cherry, fig']
  - id: learned/lines-531b60
    why: The order differs between runs of one binary.
    cells: '^noise\|lines$'
    in: [body]
    match: '^(?:cherry|apple|pear|plum|fig)$'
    sort: true
    samples:
      - 'fruit:, cherry, fig, pear, plum, apple, steady'
      - 'fruit:, apple, plum, cherry, pear, fig, steady'
  - id: learned/lines-a057cf
    why: The order differs between runs of one binary.
    cells: '^noise\|blocks$'
    in: [body]
    match: '^(?:letters = \d+|\[cherry\]|\[apple\]|first = a|first = c|first = f|first = p|\[pear\]|\[plum\]|\[fig\]|)$'
    sort: paragraphs
    samples:
      - 'steady, , [fig], letters = 3, first = f, , [plum], letters = 4, first = p, , [pear], letters = 4, fi'
      - 'steady, , [fig], letters = 3, first = f, , [cherry], letters = 6, first = c, , [pear], letters = 4, '
