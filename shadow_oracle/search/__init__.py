"""Looks for inputs that tell two builds apart: generate, run, shrink."""
