"""`shadow rigs-ledger`: the results of external suites, folded into one ledger and held to a baseline."""
