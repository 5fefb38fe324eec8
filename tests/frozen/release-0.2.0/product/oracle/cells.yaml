cells:
  - {id: noise|expiry, exec: {args: [expiry]}}
  - {id: noise|token, exec: {args: [token]}}
  - {id: noise|identifier, exec: {args: [identifier]}}
  - {id: noise|size, exec: {args: [size]}}
  - {id: content|archive, exec: {args: [archive]}}
  - {id: content|database, exec: {args: [database]}}
  - {id: metadata|stamp, exec: {args: [stamp]}}
  - {id: tty|prompt, tty: {args: [prompt], script: [{await: '\? '}, {key: enter}]}}
  - {id: tcp|ping, tcp: {script: [{send: "PING\r\n"}, {await: close}]}}
  - id: flow|order
    http:
      steps:
        - {method: POST, path: /orders, save: {order: /id}}
        - {method: DELETE, path: "/orders/{{order}}"}
        - {path: "/orders/{{order}}"}
  - {id: update|stamp, exec: {args: [stamp]}}
