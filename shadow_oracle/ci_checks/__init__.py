"""Checks on a product's own CI: self-checking scripts, their wiring, documented claims and external suites."""
