"""Starts, reaches and stops the server that a cell runs against."""
