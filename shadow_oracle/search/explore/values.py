"""The values that inputs are made of: the usual ones, and those at the edges where programs tend to differ."""

import re
from functools import lru_cache
from random import Random

SMALL_NUMBERS = ("1", "2", "3", "0", "4", "5", "10", "7", "8", "16", "20", "40", "100")
EDGE_NUMBERS = (
    *("0", "-1", "-0", "-5", "1.0", "1.5", "2.5", "-2.5", "0.1", "1.10", "0.000001", "3.14159265358979", "1e3", "1E-7"),
    *("255", "256", "999", "1000", "1024", "65536", "1234567", "2147483648", "-2147483649", "9007199254740993"),
    *("9223372036854775808", "100000000000000000001", "1e1000"),
)
ODD_NUMBERS = ("007", "+3", ".5", "5.", "0x1F", "1,000", "1_000", "nan", "inf", "-inf", "2K", "1M", "50%", "1.2.10")
PLAIN_WORDS = ("a", "b", "c", "ab", "abc", "apple", "pear", "fig", "name", "id", "x")
NAMES = ("a", "a", "b", "name", "a.bc", "a,bc", "a:bc", "a[]")
EDGE_WORDS = (
    *("", " ", " a", "a ", "a b", "a  b", "A", "Apple", "APPLE", "é", "éb", "É", "e\u0301", "ß", "İ", "日本語", "😀"),
    *(
        "a\tb",
        "a\nb",
        "a\r",
        "a,b",
        "a;b",
        "a:b",
        "a=b",
        "a|b",
        "a-b",
        "a_b",
        "a.b",
        "a/b",
        "a\\b",
        '"a"',
        'a"b',
        "a'b",
    ),
    *(
        "<a>",
        "a&b",
        "#a",
        "-a",
        "%s",
        "%41",
        "$a",
        "*",
        "[a]",
        "(a)",
        "\x1b[1ma",
        "\x7f",
        "\u00a0",
        "\u2028",
        "a" * 300,
    ),
    *("true", "false", "null", "None", "no", "2024-02-29", "1970-01-01T00:00:00Z", "12:30", "Jan", "dec", "YQ=="),
)
LONG_WORDS = tuple("a" * size for size in (1030, 4100, 8200, 66000))  # just past the usual sizes of a buffer
# No argument, and no text in a cells file, can hold these.
RAW_BYTES = ("\0", "a\0b", "\udcff", "a\udcc3", "\ufeff")
JSON_SCALARS = ("null", "true", "false", "0", "1", "2", "-1", '""', '"a"', '"b"', '"1"', '"a b"', '"éb"', '" a "')
JSON_CONTAINERS = (
    *("[]", "{}", "[1,2,3]", "[3,1,2,1]", '["b","a"]', "[[1,2],[3]]", "[null]", "[[]]", '[1,"a",null,true]', '{"":1}'),
    *('{"a":1}', '{"b":2,"a":1}', '{"a":{"b":[1]}}', '{"a":null}', '{"a":1,"a":2}', '[{"a":1,"b":"x"},{"a":2}]'),
    "[" * 40 + "]" * 40,
    "[" * 300 + "]" * 300,
)
JSON_ODDITIES = ('"\\u0000"', '"\\ud83d"', '"\\ud83d\\ude00"', '"\\u007f"', "NaN", "Infinity", "[1,]", "01", "'a'")
SEPARATORS = (",", "\t", " ", ":", ";", "|", "a", "", "ab", "é", "\\t", "\n", "-", '"')
RANGES = (
    "1",
    "2",
    "3",
    "1,2",
    "2,2",
    "1,3",
    "2,1",
    "1-2",
    "2-",
    "-2",
    "2-3",
    "1-",
    "9",
    "0",
    "3-1",
    "1.2",
    "2n",
    "1,1r",
)
PATTERNS = ("a", "b", "e", ".", "^a", "e$", "a*", "[a-c]", "[0-9]+", "a|b", "(a)", "\\w", "\\bp", "", "A", "é", "a{2}")
FORMATS = ("%s", ".2f", "%.2f", "03d", "%03d", "{}", "%d", "%5s", "%-5s", "%g", "%x", "%%", "%Y-%m-%d", "a", "", "\\n")
YEARS = ("2024", "2023", "2000", "1970", "1900", "1752", "2038", "1", "9999")
EXPRESSIONS = (".", ".a", "a", "1", ".[0]", ".[]", "1+1", "*", "name")

# By file name. Each is small, and has the repeats, mixed case and disorder without which most options do nothing.
SAMPLES = {
    "words.txt": "pear\napple\nApple\napple\napple\n\nfig tree\nbanana split\nbanana split\n",
    "table.txt": "pear 10 green 2.5\napple 9 red 10.125\nfig 10 Red 1e-7\napple 100 red 3\n",
    "in.csv": "name,size,price\npear,10,2.5\napple,9,10.25\nfig,10,3\napple,100,2.5\n",
    "in.json": '{"name":"pear","a":[3,1,2],"b":{"c":true,"d":null}}\n',
    "numbers.txt": "10\n9\n2\n2\n-3\n100\n0\n2.5\n",
    "in.tsv": "pear\t10\tgreen\napple\t9\tred\nfig\t10\napple\t100\tred\n",
    "ragged.tsv": "a\t\tc\t\n\n\tb\né\t日本\t-1.5\n a \t b\r\nlast",
    "odd.txt": ' a  b\n\ta\nA b \né\nÉ\n-0\n+3\n1e3\n007\n2K\n1.2.10\n1.2.9\nJan\ndec\nnull\ntrue\n<a>&"%\n',
    "odd.csv": 'a,b,c\n"x,y",,"say ""hi"""\n é ,-0.50,\n,,\n1e3,TRUE,2024-02-29\n',
    "list.json": '[{"id":2,"name":"pear"},{"id":1,"name":"fig"}]\n',
    "in.md": "# Title\n\nSome *text* with `code` and a [link](a). It goes on for long enough to be wrapped at the "
    "end of a line.\n\n- one\n- two\n\n1. first\n\n> quoted\n\n    indented\n",
    "in.yaml": "name: pear\nsizes:\n  - 3\n  - 1\nb: {c: true, d: null}\n",
    "in.xml": '<list><item id="1">pear</item><item id="2"><b>fig</b> &amp; more</item></list>\n',
    "in.ini": '[main]\nname = "pear"\nsize = 10\n\n# a comment\n[other]\nok = true\n',
    "in.py": "import sys\ndef f(a, b=1):\n    if a > b:  # a comment\n        return [a, 'b']\nprint(f(2))\n",
    "in.sql": "select a, count(*) as n from t join u on t.id = u.id where b > 1 group by a; -- a comment\n",
    "in.bin": "\x7f\x01ab" + "\0" * 100 + "\udc80\udcff\n",
}

FILE, FOLDER, REMOTE = "file", "folder", "remote"
_KINDS: tuple[tuple[str, str | tuple[str, ...]], ...] = (
    (r"host|url|uri|addr|server|proxy|remote|endpoint|domain|^ip$", REMOTE),
    (r"files?[\W_]+or[\W_]|[\W_]or[\W_]+file", FILE),  # given a folder, a program may skip every sample in it
    (r"dir|folder", FOLDER),
    (r"file|path|^f$|^in(put)?$|^out(put)?$|src|source|dest|archive|config", FILE),
    (r"sep|delim|^char$|^c$|quote", SEPARATORS),
    (r"format|fmt|template", FORMATS),
    (r"list|range|fields?|key|columns|^pos", RANGES),
    (
        r"^[nk]$|num|int|count|size|width|len|level|depth|lines|cols|bytes|limit|max|min|indent|secs|float"
        r"|^off(set)?$|seek|skip|rows",
        SMALL_NUMBERS,
    ),
    (r"year", YEARS),
    (r"pattern|regex|^re$|^bre$|glob|match", PATTERNS),
    (r"filter|expr|query|script|program", EXPRESSIONS),
)


@lru_cache(maxsize=4096)
def kind_of(*names: str) -> str | tuple[str, ...]:
    """What a value is, by the first of its names that tells: FILE, FOLDER, REMOTE, or the values that suit it."""
    return next((kind for name in names for words, kind in _KINDS if re.search(words, name.strip("-").lower())), ())


def kind_described(about: str) -> tuple[str, ...]:
    """For a value whose name tells nothing."""
    return SMALL_NUMBERS if re.search(r"(?i)\b(?:number|integer|how many|default:? (?:is )?\d)", about) else ()


def number(random: Random) -> str:
    return random.choice(random.choices((SMALL_NUMBERS, EDGE_NUMBERS, ODD_NUMBERS), (4, 4, 1))[0])


def word(random: Random) -> str:
    return random.choice(PLAIN_WORDS if random.random() < 0.3 else EDGE_WORDS)


def anything(random: Random) -> str:
    pools = (SMALL_NUMBERS, EDGE_NUMBERS, PLAIN_WORDS, EDGE_WORDS, SEPARATORS, RANGES, PATTERNS, FORMATS, EXPRESSIONS)
    return random.choice(random.choices(pools, (5, 2, 4, 3, 2, 2, 1, 1, 1))[0])
