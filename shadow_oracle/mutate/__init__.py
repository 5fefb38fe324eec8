"""Proves that each cell can go red: by damaging its capture, and by running products that are known to be broken."""
