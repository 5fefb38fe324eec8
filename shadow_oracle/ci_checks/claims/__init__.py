"""`shadow claims`: what the documents say, held to what the tree shows."""
