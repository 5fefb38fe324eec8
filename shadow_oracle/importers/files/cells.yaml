# Each cell is one thing to do with the binary. `shadow add -- ARGS…` writes them, or write your own:
#
#   - id: cli|sort
#     files: {in.txt: "b\na\n"}
#     exec: {args: [sort, in.txt]}
#     expect: {status: 0}
cells: []
