# A rule's id starts with the name of the target that uses it.
rules:
  - {id: times, match: '(?m)^at (?P<value>.+)', mask: <TS>, retain: [time, validity]}
  - {id: amounts, match: '(?m)^took (?P<value>.+)', mask: <N>, retain: [sign, zero, magnitude]}
  - {id: amounts-ids, match: '(?m)^id (?P<value>.+)', intern: ID, retain: [version, randomness]}
  - {id: tokens, decode: jwt}
  - {id: tokens-base64, decode: base64}
  - {id: tokens-hidden, match: '(?m)^key (?P<value>.+)', mask: <KEY>}
  - {id: markup-attributes, sort: {attributes: '.*'}}
  - {id: markup-children, sort: {children: '.*'}}
  - {id: markup-query, match: '\?(?P<value>\S+)', sort: {separator: '&'}}
  - {id: screen, read: screen}
