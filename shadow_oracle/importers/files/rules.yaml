# What may differ between two runs. `shadow learn --bin OLD --write` finds most of it and keeps its rules in
# rules/learned.yaml. Your own go here:
#
#   - id: build-number
#     in: [body]
#     match: 'build (?P<value>\d+)'
#     mask: <BUILD>
rules: []

# Archives, documents, databases and images are compared by what they hold, and not by their bytes.
packs: [contents]
