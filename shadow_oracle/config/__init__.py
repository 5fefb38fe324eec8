"""All access to a product's data directory, which is checked as it is read."""
