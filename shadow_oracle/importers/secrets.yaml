# What `shadow add` takes for a secret.
# The whole name of a header, option, variable, query parameter, form field or JSON member that holds one:
names: '(?i)(?:.*[-_.])?(?:\w*(?:token|secret|password|passwd|passphrase)|pwd|(?:api|access|secret|private|subscription|auth)[-_]?key|authorization|auth|credentials?|signature|jwt|session[-_]?id)'
# Names that fit that, and hold none:
except: '(?i).*(?:page|next|continuation|sync|start|end|stop)[-_]?token'
# Names that hold one only in a query:
in_a_query: '(?i)key|sig'
# Values that are one wherever they stand:
values: '\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|(?:sk|rk)[-_](?=[\w-]*\d)[\w-]{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})'
