"""What a side of a comparison is (a path, a pinned download, a revision, a URL), and how it is identified."""
