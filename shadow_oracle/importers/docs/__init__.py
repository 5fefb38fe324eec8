"""`shadow add --docs`: cells from the shell examples in a manual. Nothing is run."""
