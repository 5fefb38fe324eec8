# The server also takes commands as plain lines. Each script ends by waiting for its last reply.
cells:
  - id: strings|set-get
    tcp:
      script:
        - send: "SET k \"two words\"\r\nGET k\r\nAPPEND k !\r\nSTRLEN k\r\nGET missing\r\n"
        - await: '\$-1\r\n'
    expect: {body_contains: two words}
  - id: strings|binary
    tcp:
      script:
        - send: "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\n"
        - send_base64: AP8NCg==                 # the bytes 00 and ff, and the end of the line
        - send: "GET k\r\n"
        - await: '\x00\xff\r\n'
  - id: "{{case.id}}"
    tcp:
      script: [{send: "{{case.commands}}\nQUIT\n"}, {await: close}]
    matrix:
      case:
        - {id: strings|counters, commands: "INCR n\nINCRBY n 9223372036854775806\nINCR n\nSET f 10.5\nINCRBYFLOAT f 0.1"}
        - {id: lists|push-pop, commands: "RPUSH l a b c\nLPOP l\nLRANGE l 0 -1\nLPOS l c"}
        - {id: hashes|fields, commands: "HSET h a 1 b 2\nHINCRBY h a 4\nHGETALL h\nHDEL h a b\nEXISTS h"}
        - {id: zsets|whole-scores, commands: "ZADD z 2 b 1 a\nZRANGE z 0 -1 WITHSCORES"}
        - {id: zsets|fractional-score, commands: "ZADD z 0.1 m\nZSCORE z m"}
        - {id: errors|wrong-type, commands: "SET k v\nLPUSH k x"}
        - {id: transactions|exec, commands: "MULTI\nSET a 1\nINCR a\nEXEC"}
        - {id: scripts|eval, commands: "EVAL \"return redis.call('SET', KEYS[1], ARGV[1])\" 1 k v\nGET k"}
  - id: data|survives-restart
    tcp:
      script:
        - send: "SET k kept\r\nRPUSH l a b\r\n"
        - await: ':2\r\n'
        - restart: true
        - send: "GET k\r\nLRANGE l 0 -1\r\n"
        - await: '^b$'
    expect: {body_contains: "$4\r\nkept"}
