cells:
  - {id: read, http: {path: /}, expect: {status: 200}}
