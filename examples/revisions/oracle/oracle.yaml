build:
  command: [python3, -m, sqlparse]
  env: {PYTHONPATH: "{{src}}"}
