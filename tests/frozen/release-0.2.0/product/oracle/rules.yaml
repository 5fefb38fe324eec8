packs: [contents]
