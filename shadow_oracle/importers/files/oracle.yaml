# The product. All of this is optional: a binary can also be given by its path.

# Names for --bin, --golden and --candidate.
# binaries:
#   old: {command: ["{{root}}/old/tool"]}
#   new: {command: [python3, "{{root}}/src/tool.py"]}

# Added to every cell's fixed environment.
# env: {NO_COLOR: "1"}

# Variables that cells inherit, and whose values appear in no recording or report.
# secrets: [API_TOKEN]

# Left out of the files that a cell is seen to write.
# ignore_files: [__pycache__]

# How to start the binary as a server, for http and ws cells.
# services:
#   default:
#     args: [--port, "{{port}}"]
#     ready: {get: /health}
