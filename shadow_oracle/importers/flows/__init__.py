"""From requests that were seen, with their responses, to cells that work against a fresh boot."""
