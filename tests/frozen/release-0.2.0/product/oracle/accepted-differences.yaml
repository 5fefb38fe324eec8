accepted:
  - id: the-shop-now-sells-coffee
    kind: breaking
    cells: '^(?:content\|archive|content\|database|flow\|order|metadata\|stamp|tcp\|ping|tty\|prompt|update\|stamp)$'
    expected_cells: 7
    classes: [body, effects.files, files.metadata]
    rationale: The shop now sells coffee.
    changelog: Tea is now coffee.
    shows:
      - content|archive, which runs new archive
      - '  files  order.zip $read:zip drink.txt  line 1: tea  ->  coffee'
      - content|database, which runs new database
      - '  files  shop.db content $read:sqlite json prices 0 drink: "tea"  ->  "coffee"'
      - metadata|stamp, which runs new stamp
      - '  files.metadata  a modified  line 1: 2001-09-09T01:46:40Z  ->  2001-09-10T01:46:40Z'
      - tty|prompt, which runs new prompt
      - '  stdout  line 1: Pour tea?·␍⏎  ->  Pour coffee?·␍⏎'
      - 'tcp|ping, which runs tcp: send "PING\r\n", await "close"'
      - '  body  line 1: tea␍⏎  ->  coffee␍⏎'
      - and 2 more cells, with other values
    change:
      content|archive: '82818d955266'
      content|database: '4538e5a66e0a'
      metadata|stamp: '8530f2873567'
      tty|prompt: e4187fc7625b
      tcp|ping: '7ce7c8678dcc'
      flow|order: e35073ef8174 2e97b4d717ab 2fc2a64dab4a
      update|stamp: '8530f2873567'
