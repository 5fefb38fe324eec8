cells:
  - id: "{{query.id}}"
    service: default
    needs: [psql]
    exec:
      run: psql -X -h 127.0.0.1 -p {{port}} -U postgres -v ON_ERROR_STOP=1 -c {{query.sql}}
    expect: {status: "{{query.status}}"}
    matrix:
      query:
        - {id: numbers|rounding, sql: "select round(2.5), round(2.5::float8), 7 / 2", status: 0}
        - {id: tables|create, sql: "create table t (id int primary key); insert into t values (1), (2)", status: 0}
        - {id: tables|duplicate, sql: "insert into t values (1)", status: 1}
        - {id: json|path, sql: "select jsonb_path_query('{\"a\": [1, 2]}', '$.a[last]')", status: 0}
        - {id: intervals|ago, sql: "select interval '1 day ago 2 hours'", status: 0}
        - {id: intervals|infinity, sql: "select interval 'infinity'", status: 1}
