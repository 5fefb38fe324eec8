accepted:
  - id: lines
    kind: improvement
    cells: '^text\|(?:added|removed|repeated)$'
    expected_cells: 3
    classes: [body]
    rationale: The list was revised.
    change: {text|added: '2cea68455c90', text|removed: '399fdd030cdc', text|repeated: bd3429ba8f26}
  - id: text-fewer-repeats
    kind: improvement
    cells: '^text\|fewer-repeats$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {text|fewer-repeats: '8decc05b2966'}
  - id: text-hunks
    kind: improvement
    cells: '^text\|hunks$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {text|hunks: '87e9617285bd b11b1bfaa4a8 9d5fa8bf60b1 b7ae905d275b b6a9ec69f2fb'}
  - id: text-moved
    kind: improvement
    cells: '^text\|moved$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {text|moved: ff04362809be bb0d8c728f44}
  - id: text-long
    kind: improvement
    cells: '^text\|long$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change:
      text|long: '5e2786e80cfa 8dcd98e837ed 1b72e871b341 d2b507d895d8 84f7b31c01eb fe06b0b53610 eca1b55ab3ee f4087bae1d11 d0ebe4b70f64 462e2af80582 eccee8259604 30b77c66a8ed 75a5c823eae3 f2ccb1370541 3603896c830d 2b2f4bd65b4a ef79955840e1 2019012c69f1 5c110da404a8 ef5dcab38462 958e35a6b18a 77cdbb575596 1578244e2c0a a816878d7648 a4f15f6fc65f 4b15ac262ea9 3ee51caf44c9 eb7cebe13122 665046259173 97929e09c5df d7def65fc5dc 23c6ef5f1a81 d6d5ef5b5c46 1dcd70599ba9 c402c521879b 832be903ad74 73b174e51a73 cfbe61708e26 fc6076135c02 ead469c7ac5b f7889d025d90 ebc207005bcd a1274ff0cb7d 0674093e6e47 293c0f294214 19fa1d8a2020 c5888e365bce 4d6b24c6d0f3 9bc3b99c900a 155d6675390c 264b34ed88f3'
  - id: text-line-ends
    kind: improvement
    cells: '^text\|line-ends$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {text|line-ends: '00907b26cb64 1ce7bacd9faf'}
  - id: text-stderr
    kind: improvement
    cells: '^text\|stderr$'
    expected_cells: 1
    classes: [effects.stderr]
    rationale: Reviewed.
    change: {text|stderr: bb44bdec02bf fd6228bcebfe}
  - id: json-printed
    kind: improvement
    cells: '^json\|printed$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {json|printed: '76d32e35a03d 5b9c260c13e0 3a87b8180a33'}
  - id: json-file
    kind: breaking
    cells: '^json\|file$'
    expected_cells: 1
    classes: [effects.files]
    rationale: Reviewed.
    changelog: The saved file changed.
    change: {json|file: '2e236edcf317 3cbf17631fa7 76659da0868a 6318cc27c663'}
  - id: json-decoded
    kind: improvement
    cells: '^json\|decoded$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {json|decoded: '2255d95d9967 ff43282d3277 0c6ac5a885fc dc316bfc8b9c'}
  - id: binary-file
    kind: breaking
    cells: '^binary\|file$'
    expected_cells: 1
    classes: [effects.files]
    rationale: Reviewed.
    changelog: The saved file changed.
    change: {binary|file: ce5ced504f61}
  - id: binary-printed
    kind: improvement
    cells: '^binary\|printed$'
    expected_cells: 1
    classes: [body]
    rationale: Reviewed.
    change: {binary|printed: '28eeb9ceaa74'}
  - id: binary-zip
    kind: breaking
    cells: '^binary\|zip$'
    expected_cells: 1
    classes: [effects.files]
    rationale: Reviewed.
    changelog: The saved file changed.
    change: {binary|zip: '2e52cff832fb'}
  - id: binary-gzip
    kind: breaking
    cells: '^binary\|gzip$'
    expected_cells: 1
    classes: [effects.files]
    rationale: Reviewed.
    changelog: The saved file changed.
    change: {binary|gzip: '24cb71cfe7f8'}
  - id: binary-png
    kind: breaking
    cells: '^binary\|png$'
    expected_cells: 1
    classes: [effects.files]
    rationale: Reviewed.
    changelog: The saved file changed.
    change: {binary|png: '43d5a1839b96'}
