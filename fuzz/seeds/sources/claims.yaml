status_fields:
  version: {kind: capture, file: a.toml, pattern: 'version = "(.+)"'}
  other: {kind: const, value: 1}
claims:
  - id: quoted
    doc: README.md
    text: It is small.
    evidence:
      - {kind: verbatim}
      - {kind: fields-equal, names: [version, other]}
      - {kind: ratchet, pattern: TODO, glob: "*.py", direction: down, value: 2, baseline: 1, waivers: [{to: 2, reason: a}]}
