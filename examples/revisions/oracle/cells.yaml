cells:
  - id: "format|{{case.name}}"
    matrix:
      case:
        - {name: plain, sql: "select a, b from t where c = 1"}
        - {name: go, sql: "select 1 go select 2"}
        - {name: extension, sql: "create extension hstore"}
        - {name: json, sql: "select a->>'b', a#>'{c}' from t"}
    exec: {args: [--keywords, upper, --reindent, --use_space_around_operators, "-"], stdin: "{{case.sql}}"}
