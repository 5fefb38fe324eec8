"""Bugs to plant in real programs, for bench_planted.py. Each has an input that proves that it can be seen."""

from typing import NamedTuple


class Bug(NamedTuple):
    name: str
    old: str  # its first occurrence in the source is replaced
    new: str
    args: str
    stdin: str = ""


# The search was tuned on these.
JO = (
    Bug("-B is ignored for null", "if (!(flags & FLAG_NOBOOL))", "if (!(flags & FLAG_NOBOOL) || *str == 'n')",
        "-B a=null"),
    Bug("-p indents by two", '#define SPACER\t\t"   "', '#define SPACER "  "', "-p a=1"),
    Bug("-D does nothing", "json_dedup_members(true)", "json_dedup_members(false)", "-D a=1 a=2"),
    Bug("-e fails", "FLAG_NOSTDIN) {\n\t\t\treturn(0);", "FLAG_NOSTDIN) {\n\t\t\treturn(1);", "-e"),
    Bug("-o appends nothing", 'fopen(out_file, "w")', 'fopen(out_file, "r")', "-o out a=1"),
    Bug("-n keeps nulls", "flags |= FLAG_SKIPNULLS", "flags |= 0", "-n a="),
    Bug("infinity is a number", "!*endptr && isfinite(num)", "!*endptr", "a=inf"),
    Bug("floats lose digits", "double n = strtod(str, NULL)", "double n = strtof(str, NULL)", "a=0.1"),
    Bug("false is true", "jo_mkbool(false, type)", "jo_mkbool(true, type)", "a=false"),
    Bug("k@T is false", "tolower((unsigned char) *str) == 't'", "*str == 't'", "a@T"),
    Bug("the last = splits", "char *p = strchr(kv, '=')", "char *p = strrchr(kv, '=')", "a=b=c"),
    Bug("-d skips a character", "*keyp = so + 1;", "*keyp = so + 1 + (so[1] != 0);", "-d . a.bc=1"),
    Bug("arrays stay text", "*str == '{' || *str == '['", "*str == '{'", "a=[1]"),
    Bug("-f refuses arrays", "case JSON_ARRAY:\n\t\t\t\t\tflags", "case JSON_NULL:\n\t\t\t\t\tflags", "-f - 1", "[1]"),
    Bug("blank lines go on", "!= NULL && in_len > 0", "!= NULL && (in_len > 0 || !feof(stdin))", "-a", "a\n\nb\n"),
    Bug("a long line crashes", "buffer_len += bufblk_sz;", "abort();", "-a", "a" * 5000),
)  # fmt: skip

# These were written before the search first ran on the program, and it was not changed for them.
TABULATE = (
    Bug("pipe: no colon at the left", 'return ":" + ("-" * (w - 1))', 'return "-" * w', "-f pipe", "a 1\n"),
    Bug("mediawiki: other alignment", '"decimal": \'align="right"| \'', '"decimal": \'align="left"| \'',
        "-f mediawiki", "a 1\n"),
    Bug("html: not escaped", "htmlescape(c))", "c)", "-f html", "<a> 1\n"),
    Bug("html: thead is open", "</thead>\\n<tbody>", "<tbody>", "-1 -f html", "a b\n1 2\n"),
    Bug("latex: % is not escaped", 'r"%": r"\\%",', "", "-f latex", "50% 1\n"),
    Bug("rst: empty first cell", 'return ".."', 'return ""', "-f rst", " a 1\nb 2 3\n"),
    Bug("nan is text", '["inf", "-inf", "nan"]', '["inf", "-inf"]', "", "nan\n1.5\n"),
    Bug("exponents do not align", 'string.lower().rfind("e") if pos < 0 else pos', "pos", "", "1e30\n1.5\n"),
    Bug("--int is ignored", "intfmt = value", "pass", "--int 03d", "1\n"),
    Bug("-F is ignored", "floatfmt = value", "pass", "-F .2f", "1.5\n"),
    Bug("-s is literal", "sep = value", "sep = re.escape(value)", "-s [,;]", "a,b\n"),
    Bug("-o prints instead", "outfile = value", "pass", "-o out", "a\n"),
    Bug("another exit code", "sys.exit(3)", "sys.exit(2)", "-f x"),
    Bug("- is a file", 'if f == "-":', 'if f == "--":', "-", "a\n"),
    Bug("blank lines are rows", "for r in rows if r.strip()]", "for r in rows]", "", "a\n\nb\n"),
    Bug("leading blanks go", "re.split(sep, r.rstrip())", "re.split(sep, r.strip())", "", " a\nb\n"),
    Bug("headers align left", "return _padleft(width, header)", "return _padright(width, header)", "-1", "a\n1\n"),
    Bug("colours count as width", 'return _ansi_codes.sub(r"\\4", s)', "return s", "", "\x1b[1ma\nb\n"),
    Bug("tsv: other separator", 'datarow=DataRow("", "\\t", "")', 'datarow=DataRow("", " \\t", "")', "-f tsv", "a b\n"),
    Bug("only the first file", "for f in files:", "for f in files[:1]:", "- -", "a\n"),
)  # fmt: skip
