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

# The search was tuned on these too.
XXD = (
    Bug("-u is lower case with -i", '"%s0X%02X"', '"%s0X%02x"', "-i -u", "z"),
    Bug("-p lines are longer", "cols = 30;", "cols = 32;", "-p", "a" * 40),
    Bug("-i lines are shorter", "cols = 12;", "cols = 11;", "-i", "a" * 40),
    Bug("-e has groups of two", "octspergrp = 4;", "octspergrp = 2;", "-e", "abcd"),
    Bug("-b loses the high bit", "(e & (1 << i))", "(e & 127 & (1 << i))", "-b", "é"),
    Bug("a space is shown as a dot", "(e > 31 && e < 127)", "(e > 32 && e < 127)", "", "a b"),
    Bug("DEL is shown", "(e > 31 && e < 127)", "(e > 31 && e < 128)", "", "\x7f"),
    Bug("-d does nothing", "decimal_offset = 1;", "decimal_offset = 0;", "-d", "a" * 40),
    Bug("-l reads one more with -p", "n < length) && (e", "n <= length) && (e", "-p -l 1", "abc"),
    Bug("-l 0 reads everything with -i", "(length < 0 || p < length)", "(length <= 0 || p < length)", "-i -l 0", "a"),
    Bug("-o is left out after -s", "n + seekoff + displayoff", "n + (seekoff ? seekoff : displayoff)", "-s 1 -o 5",
        "abc"),
    Bug("-s skips one too few in a pipe", "long s = seekoff;", "long s = seekoff ? seekoff - 1 : 0;", "-s 2", "abc"),
    Bug("-C leaves len alone", 'capitalize ? "LEN" : "len"', '"len"', "-i -C -n a", "a"),
    Bug("a name may start with a digit", 'isdigit((int)varname[0]) ? "__" : ""', '""', "-i -n 1", "a"),
    Bug("-E shows controls as spaces", "(e < 64) ? '.'", "(e < 64) ? ' '", "-E", "\n"),
    Bug("-a writes another sign", 'fputs_or_die("*\\n", fp)', 'fputs_or_die("...\\n", fp)', "-a", "\0" * 100),
    Bug("-r -p stops at a line's end", "(c == ' ' || c == '\\n' || c == '\\t')", "(c == ' ' || c == '\\t')", "-r -p",
        "4\n1"),
    Bug("a missing file exits 1", "perror(argv[1]);\n\t  return 2;", "perror(argv[1]);\n\t  return 1;", "absent"),
    Bug("-e takes any group", "(octspergrp & (octspergrp-1))", "0", "-e -g 3", "abcd"),
    Bug("-p -c 0 has no last newline", "if (cols == 0 || p < cols)", "if (p < cols)", "-p -c 0", "a"),
)  # fmt: skip

# And on these.
DOS2UNIX = (
    Bug("a lone CR is dropped", "if ( TempNextChar != '\\x0a' ) {", "if (0) {", "", "a\rb"),
    Bug("a last CR is dropped", "if ( CurChar == '\\x0d' ) {", "if (0) {", "", "a\r"),
    Bug("-l adds nothing", "pFlag->NewLine = 1;", "pFlag->NewLine = 0;", "-l", "a\r\n"),
    Bug("a tab counts as binary", "(TempChar != '\\x09') &&", "", "", "a\tb\r\n"),
    Bug("an escape counts as text", "(TempChar < 32) &&", "(TempChar < 27) &&", "", "\x1ba"),
    Bug("-f does nothing", "pFlag->Force = 1;", "pFlag->Force = 0;", "-f", "a\0b"),
    Bug("-7 does nothing", "ConvTable = D2U7BitTable;", "ConvTable = D2UAsciiTable;", "-7", "é"),
    Bug("-850 takes 437's table", "ConvTable = D2UIso850Table;", "ConvTable = D2UIso437Table;", "-850", "é"),
    Bug("-7 converts after a BOM", "if (ipFlag->bomtype > 0)\n      ConvTable", "if (0)\n      ConvTable", "-7",
        "\ufeffé"),
    Bug("-e ends an empty file", "ipFlag->add_eol && PrevChar != EOF && PrevChar != '\\x0a'",
        "ipFlag->add_eol && PrevChar != '\\x0a'", "-e"),
    Bug("-e does nothing", "pFlag->add_eol = 1;", "pFlag->add_eol = 0;", "-e", "a"),
    Bug("-b drops the BOM", "pFlag->keep_bom = 1;", "pFlag->keep_bom = 0;", "-b", "\ufeffa"),
    Bug("-m adds no BOM", "pFlag->add_bom = 1;", "pFlag->add_bom = 0;", "-m", "a"),
    Bug("-r does not undo -m", "pFlag->keep_bom = 0;\n        pFlag->add_bom = 0;", "pFlag->keep_bom = 0;", "-m -r",
        "a"),
    Bug("-k loses the date", "pFlag->KeepDate = 1;", "pFlag->KeepDate = 0;", "-k in", "a\r\n"),
    Bug("-q talks", "pFlag->verbose = 0;", "pFlag->verbose = 1;", "-q in", "a"),
    Bug("-v counts no line", "(*converted)++;", "", "-v in", "a\r\n"),
    Bug("-c mac splits CR LF", "if ( TempNextChar == '\\x0a' ) {", "if (0) {", "-c mac", "a\r\n"),
    Bug("-i swaps two counts", '"  %6u", lb_mac);', '"  %6u", lb_dos);', "-i in", "a\r\n"),
    Bug("-i calls all text", '"  binary");', '"  text  ");', "-i in", "a\0"),
)  # fmt: skip

# And on these.
_GRID = "a bb c\nddd e f\n"
RS = (
    Bug("-T only transposes", "flags |= MTRANSPOSE;", "", "-T", _GRID),
    Bug("-t does nothing", "case 't':\n\t\t\tflags |= TRANSPOSE;", "case 't':", "-t 2", _GRID),
    Bug("-j does nothing", "flags |= RIGHTADJUST;", "", "-j", _GRID),
    Bug("-j keeps the first gutter", "colwidths[0] -= gutter;", ";", "-j", _GRID),
    Bug("-m trims", "flags |= NOTRIMENDCOL;", "", "-m", _GRID),
    Bug("-z has no gutter", "max + gutter;", "max;", "-z", _GRID),
    Bug("-y does nothing", "flags |= RECYCLE;", "", "-y 4 4", _GRID),
    Bug("-n does nothing", "flags |= NULLPAD;", "", "-n", "a b c\nd\ne f g\n"),
    Bug("-h swaps its numbers", "irows, icols);", "icols, irows);", "-h", _GRID),
    Bug("-H counts the line break", "curlen, irows);", "curlen + 1, irows);", "-H", _GRID),
    Bug("-K prints nothing", "flags |= SKIPPRINT;", "", "-K 1", _GRID),
    Bug("-k 0 skips nothing", "if (skip == 0)", "if (0)", "-k 0", _GRID),
    Bug("-g 0 is refused", "gutter = strtonum(optarg, 0,", "gutter = strtonum(optarg, 1,", "-g 0", _GRID),
    Bug("-G is ten times as much", "propgutter / 100.0", "propgutter / 10.0", "-G 10", _GRID),
    Bug("the page is narrower", "owidth = 80", "owidth = 72", "-m", "abcdef " * 30),
    Bug("-C pads", "flags |= ONEOSEPONLY;", "", "-C", _GRID),
    Bug("-c joins empty fields", "flags |= ONEISEPONLY;", "", "-c", "a\t\tb\n"),
    Bug("a last short row is lost", "orows == 0)\t\t\t/* decide on rows */\n\t\torows = nelem / ocols + (nelem",
        "orows == 0)\n\t\torows = nelem / ocols + (0 && nelem", "0 4", _GRID),
    Bug("a last line loses a letter", "curlen > 0 && curline[curlen - 1] == '\\n'", "curlen > 0", "-e", "abc"),
    Bug("no input exits 1", "if (!nelem)\n\t\texit(0);", "if (!nelem)\n\t\texit(1);", ""),
)  # fmt: skip
