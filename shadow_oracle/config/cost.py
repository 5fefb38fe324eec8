"""`cost`: the limits of `replay --cost`, in oracle.yaml or on a cell, and the ratios that an entry accepts."""

from shadow_oracle.config.schema import Either, Flag, Real, Record

_RATIOS = {
    "time": Real("How many times the golden's wall or CPU time the candidate may take.", least=1),
    "memory": Real("How many times the golden's peak memory the candidate may take.", least=1),
}
COST = Either(
    Record({**_RATIOS, "seconds": Real("How long the runs of one cell may go on.", least=0.001)}),
    Flag(),
    doc="The limits for `replay --cost`. Default: 1.5 each. False: not measured.",
)
ACCEPTED_COST = Record(_RATIOS, "The ratios up to which it accepts the class `cost`.")
