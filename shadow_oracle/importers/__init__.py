"""Cells from elsewhere: `init`, `add`, and the formats that they read."""
