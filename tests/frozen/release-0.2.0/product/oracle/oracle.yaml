services:
  default: {args: [serve, "{{port}}"]}
binaries:
  old: {command: [python3, -S, -B, "{{root}}/product.py"], version: "1", env: {BUILD: old}}
  new: {command: [python3, -S, -B, "{{root}}/product.py"], version: "2", env: {BUILD: new}}
  unreviewed: {command: [python3, -S, -B, "{{root}}/product.py"], version: "3", env: {BUILD: unreviewed}}
