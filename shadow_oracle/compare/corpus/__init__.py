"""Compares two corpora: floats at a tolerance, and all else exactly."""
