env: {GREETING: hello}
services:
  default: {args: [serve, "{{port}}"]}
binaries:
  old: {command: [sh, "{{root}}/product.sh"], version: "1", env: {BUILD: old}}
  new: {command: [sh, "{{root}}/product.sh"], version: "2", env: {BUILD: new}}
  unreviewed: {command: [sh, "{{root}}/product.sh"], version: "3", env: {BUILD: unreviewed}}
