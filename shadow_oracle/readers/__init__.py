"""Bytes to content. `table` lists the readers, `unpacking` runs them, and `captures` finds what there is to read."""
