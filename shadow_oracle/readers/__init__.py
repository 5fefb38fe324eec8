"""From bytes to content, with one short file for each format."""
