"""The core's limits. Past one, the tool refuses or stores a digest; it never compares less."""

MIB = 1 << 20

STORED_BYTES = 16 * MIB  # of one stream or file; every byte past it is still hashed
STORED_FILES_BYTES = 64 * MIB  # of all the files that one cell wrote
# For one file or body that a reader takes apart, with all that is nested in it.
READ_UNPACKED_BYTES = 1024 * MIB
READ_MEMBERS = 200_000
READ_NESTING = 8
READ_WHOLE_BYTES = 256 * MIB  # of a format that cannot be read as a stream
READ_PIXELS = 64_000_000  # of one picture
READ_VALUES = 200_000  # in tables and sheets; the rest are held by digest
READ_SECONDS = 300.0  # for all that is read of one cell
PROBED_ROWS = 2_000_000  # in the tables that one `database` probe reads
DATA_FILE_BYTES = 256 * MIB
NESTING = 200
ALIAS_NODES = 5_000_000  # that aliases may add to one YAML file
MATRIX_CELLS = 1_000_000
RULE_SECONDS = 20.0  # for all the rules on one cell, or for each where it holds a large JSON value
LISTED_DIFFERENCES = 50  # per class and cell; the count stays exact
SHOWN_CHARACTERS = 2000  # of each side of one difference
DESCRIBED_PASSES = 500  # passing cells whose input and output the HTML report holds
CELL_SECONDS = 30.0  # the default of `timeout_secs`
