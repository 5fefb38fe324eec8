binaries:
  cheap: {command: ["{{env.CONVERTERS}}/bin/python", export.py], env: {PRICE: "2.5"}}
  dear: {command: ["{{env.CONVERTERS}}/bin/python", export.py], env: {PRICE: "3.5"}}
pass_env: [MPLCONFIGDIR]
