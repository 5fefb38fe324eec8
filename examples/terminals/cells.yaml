# Each conversation is held twice: once to compare its bytes, and once its screens.
defaults:
  matrix: {view: [bytes, screens]}
  expect: {status: 0}
cells:
  - id: python|{{view}}
    tty:
      args: [python]
      script:
        - await: '>>> '
        - send: "6 * 7\n"
        - key: [up, backspace, "9", enter]
        - await: '^54$'
        - send: "import getpass, time; len(getpass.getpass())\n"
        - await: 'Password: '
        - send: "hunter2\n"
        - send: "print('asleep'); time.sleep(60)\n"
        - await: '^asleep$'
        - key: ctrl-c
        - await: KeyboardInterrupt
        - send: "assert False\n"
        - key: ctrl-d
  - id: sqlite|{{view}}
    tty:
      args: [sqlite]
      script:
        - await: 'sqlite> '
        - send: "create table t (a, b);\ninsert into t values (1, null);\nselect *\nfrom t;\n"
        - await: '^1\|'
        - key: ctrl-d
  - id: less|{{view}}
    files:
      poem.txt: "one\ntwo\nthree\nfour\nfive\nSix\nseven\neight\nnine\nsix again\neleven\ntwelve\nthirteen\nfourteen\n"
    tty:
      args: [less, poem.txt]
      size: [40, 5]
      script: [{await: poem}, {key: [down, down, up]}, {send: "/six\n"}, {resize: [30, 7]}, {key: [G, q]}]
  - id: menu|{{view}}
    tty:
      args: [menu]
      size: [44, 9]
      script: [{await: Archive}, {key: [down, down]}, {resize: [36, 8]}, {key: [up, enter]}]
    expect: {body_contains: "You chose: Archive"}
