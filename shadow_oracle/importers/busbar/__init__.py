"""`shadow import-busbar`: a data directory of ours from one of busbar-oracle's."""
