cells:
  - {id: m, tty: {args: [a], size: [80, 24], script: [{await: 'a\? '}, {send: "y\n"}, {key: ctrl-d}]}}
  - {id: n, tcp: {script: [{send_base64: YQ==}, {await: '\r\n'}, {await: close}]}, cost: {time: 2}}
  - id: o
    http:
      steps:
        - {method: POST, path: /a, json: {a: 1}, save: {a: {header: Location, match: '\d+', decode: url}}, follow: true}
        - {path: /live, connection: c, ws: {script: [{await: {/a: b}}]}}
        - {path: "/a/{{a}}", until: {json: {/state: done}}}
        - restart: upgrade
    expect: {status: [201, 101, 200]}
