"""`shadow harvest`: cells from what a test suite does with the binary. `harvesting.harvest` is the way in."""
