packs: [timestamps]
