binaries:
  plain: {command: ["{{data}}/programs.sh"], pin: ["{{data}}/menu.py"]}
  planted: {command: ["{{data}}/programs.sh"], pin: ["{{data}}/menu.py"], env: {PLANTED: "1"}}
