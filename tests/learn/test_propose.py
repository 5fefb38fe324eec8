"""Rules are proposed from made-up runs, and then held to two things: tomorrow passes, and a real change does not."""

import base64
import json
import string
from datetime import timedelta

import pytest

from shadow_oracle.config.rules import pack
from shadow_oracle.learn.propose import propose
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.rule import Rule, Selector
from worlds import BASE62, World, captured, difference, evidence, learned, runs

LAYOUTS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S.%f+00:00",
    "%Y-%m-%d %H:%M:%S,%f",
    "%Y/%m/%d %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a, %d-%b-%Y %H:%M:%S GMT",
    "%a, %d %b %Y %H:%M:%S +0000",
    "%a %b %e %H:%M:%S UTC %Y",
    "%a %b %e %H:%M:%S %Y",
    "%a %b %d %Y %H:%M:%S GMT+0000",
    "%b %e %H:%M:%S",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%d %b %Y %H:%M:%S.%f",
    "%A, %B %d, %Y %I:%M:%S %p",
    "%B %d, %Y at %I:%M:%S %p",
    "%m/%d/%y %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "I%m%d %H:%M:%S.%f",
    "%m-%d %H:%M:%S.%f",
    "%Y%m%dT%H%M%SZ",
    "%Y%m%d%H%M%S",
    "%Y%m%d-%H%M%S",
    "%Y-%m-%d_%H-%M-%S",
    "%Y-%m-%d %H:%M:%S.%f +0000 UTC",
    "%H:%M:%S",
    "%H-%M-%S",
    "%d-%b-%Y %H.%M.%S",
    "%Y-%j %H:%M:%S",
    "%I:%M:%S %p",
    # Too coarse to move while the runs last:
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y-%m-%d %A",
    "%B %d, %Y",
    "%b %e %H:%M",
    "%Y-%m-%d %H:%M",
    "%H:%M",
]
TOKENS = {
    **{layout: lambda w, layout=layout: w.at(layout) for layout in LAYOUTS},
    "unpadded date": lambda w: f"{w.now.month}/{w.now.day}/{w.now.year}, {w.now.hour % 12 or 12}:{w.at('%M:%S %p')}",
    "trimmed fraction": lambda w: w.at("%H:%M:%S.%f") + w.text(string.digits, 3).rstrip("0") + "Z",
    "epoch": lambda w: str(int(w.now.timestamp())),
    "epoch ms": lambda w: str(int(w.now.timestamp() * 1000)),
    "epoch ns": lambda w: str(int(w.now.timestamp() * 1e9)),
    "epoch float": lambda w: repr(w.now.timestamp()),
    "pid": lambda w: str(w.pid),
    "named pid": lambda w: f"worker{w.pid}",
    "port": lambda w: f"127.0.0.1:{w.pid}",
    "float": lambda w: repr(w.random()),
    "signed": lambda w: str(w.randint(-(10**9), 10**9)),
    "grouped": lambda w: f"{w.pid:,} rows",
    "ms": lambda w: f"{w.spent(1e-3)}ms",
    "seconds": lambda w: f"{w.spent(1e-6) / 1e6:.4f} s",
    "spelled": lambda w: f"{w.spent(1e-6) / 1e6:.4f} seconds",
    "scaled": lambda w: w.go_duration(),
    "any unit": lambda w: w.choice(["3h", "12m", "5s", "1h2m", "998ms", "1.5s"]),
    "any spelled unit": lambda w: f"{w.randint(20, 90)} {w.choice(['ms', 'seconds', 'minutes'])}",
    "time(1)": lambda w: f"{w.elapsed(w.pid % 7 * w.later * 60) // 60}m{w.pid % 1000 / 1000:.3f}s",
    "timedelta": lambda w: str(timedelta(microseconds=w.spent(1e-6))),
    "size": lambda w: (
        f"{w.uniform(1, 999):.1f} KiB/s" if w.random() < 0.5 or not w.later else f"{w.uniform(1, 9):.1f} MiB/s"
    ),
    "uuid": lambda w: w.uuid(),
    "hex6": lambda w: w.hex(6),
    "hex32": lambda w: w.hex(32),
    "HEX": lambda w: w.hex(20).upper(),
    "unpadded hex": lambda w: f"{w.getrandbits(32):x}",
    "object id": lambda w: f"{int(w.now.timestamp()):x}{w.hex(16)}",
    "prefixed": lambda w: f"req_{w.text(BASE62, 14)}",
    "address": lambda w: f"<Thing at 0x7f{w.hex(9)}0>",
    "mktemp": lambda w: f"/tmp/tmp.{w.text(BASE62, 10)}/out.txt",
    "mkstemp": lambda w: f"build-{w.text(BASE62, 6)}.o",
    "tempfile": lambda w: f"/tmp/tmp{w.text(string.ascii_lowercase + string.digits + '_', 8)}.json",
    "letters": lambda w: w.text(string.ascii_lowercase, 12),
    "base64": lambda w: base64.b64encode(w.randbytes(16)).decode(),
    "base64 whole": lambda w: base64.b64encode(w.randbytes(18)).decode(),
    "base64url": lambda w: base64.urlsafe_b64encode(w.randbytes(16)).decode().rstrip("="),
    "ulid": lambda w: ("01K" if not w.later else "02A") + w.text("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 23),
    "jwt": lambda w: f"eyJhbGciOiJIUzI1NiJ9.eyJpYXQi{w.text(BASE62, 9)}.{w.text(BASE62 + '-_', 43)}",
    "crypt": lambda w: f"$6${w.text(BASE62 + './', 43)}",
    "mac": lambda w: ":".join(w.hex(2) for _ in range(6)),
}
SETTINGS = {
    "alone": lambda token, steady: f"{token}\ncount {steady}\n",
    "labelled": lambda token, steady: f"job {steady} at {token}, limit 30s\n",
    "coloured": lambda token, steady: f"\x1b[32m{token}\x1b[0m {steady}\r\n",
    "printed JSON": lambda token, steady: json.dumps({"a": [{"v": token}], "n": steady}, indent=1),
    "JSON body": lambda token, steady: Capture(200, body={"json": {"v": f"is {token}", "n": steady}}),
    "header": lambda token, steady: Capture(200, {"x-v": f"n={steady}; v={token}; ok"}),
    "file name": lambda token, steady: Capture(0, effects={"files": {f"a/{token}": {"content": str(steady)}}}),
}


@pytest.mark.parametrize("name", TOKENS)
def test_a_token_holds_tomorrow_and_still_catches_a_change(name):
    token = TOKENS[name]
    for seed, (where, setting) in enumerate(SETTINGS.items()):
        if name == "grouped" and where not in ("labelled", "JSON body"):
            continue  # without a space before it, the comma may as well part two columns

        def program(w, setting=setting):
            return setting(token(w), 4242)

        rules = learned(program, seed=seed)
        golden = World(-1).ran(program)
        later = [World(run, later=True).ran(program) for run in range(25)]
        assert difference(rules, golden, *later) is None, (where, rules)
        assert difference(rules, golden, World(-2).ran(lambda w, setting=setting: setting(token(w), 4243))), (
            where,
            rules,
        )
        for broken in ("%N", "", "error: no clock", "NaN"):
            assert difference(rules, golden, setting(broken, 4242)), (where, broken, rules)


def table(w):
    rows = [("PID", "NAME"), (str(w.pid), "init"), ("7", "sh")]
    width = max(len(pid) for pid, _ in rows)
    return "".join(f"{pid:>{width}}  {name}\n" for pid, name in rows)


def shuffled_json(w, roles=("a", "b", "c")):
    users = [dict(w.mixed([("name", name), ("id", w.uuid()), ("roles", w.mixed(roles))])) for name in "xyz"]
    return dict(w.mixed([("users", w.mixed(users)), ("steps", [1, 2, 3])]))


def workers(w, count=4, steps=("step 1", "step 2")):
    lines = [f"{w.at('%H:%M:%S.%f')} worker {n} took {w.randint(1, 40)}ms" for n in w.mixed(range(count))]
    return "\n".join([*steps, *lines, "done\n"])


def linked(w, same=True):
    first = w.uuid()
    return f"created {first}\nfetched {first if same else w.uuid()}\n"


# name -> (the program, the same with a change that must be caught)
def users(layout, roles="xyz", around="{}", between=""):
    def program(w):
        blocks = [layout.format(*pair, w.pid) for pair in zip(("ada", "bob", "cy"), roles, strict=True)]
        return around.format(between.join(w.mixed(blocks)))

    return program


def signed(w, user):
    return f"session=eyJ1Ijoi{user}In0.{w.text(BASE62, 6)}.{w.text(BASE62 + '-_', 27)}; Path=/"


BLOCKS = {
    "paragraphs": {"layout": "{}\n1:{}\n", "between": "\n"},
    "paragraphs that each end in a gap": {"layout": "[{}]\nrole {}\n\n"},
    "paragraphs between others": {"layout": "{}\n{}\nend\n\n", "around": "Users\n=====\n\n{}3 users\n"},
    "indented blocks": {"layout": "{}\n  role {}\n  pid {}\n", "around": "start\n{}done\n"},
    "labelled blocks": {"layout": "user: {}\nrole: {}\n", "around": "{}total 3\n"},
    "blocks under one heading": {"layout": "---\n{}\n{}\n"},
    "headed blocks": {"layout": "{}:\n{}\n"},
}
PROGRAMS = {
    **{name: (users(**form), users(**form, roles="yxz")) for name, form in BLOCKS.items()},
    "a signed token's steady part": (lambda w: signed(w, "YWRh"), lambda w: signed(w, "ZXZl")),
    "padded on the left": (lambda w: f"pid {w.pid:8} ok\n", lambda w: f"pid {w.pid:8} no\n"),
    "padded on the right": (lambda w: f"| {w.pid:<9} | 12 |\n", lambda w: f"| {w.pid:<9} | 13 |\n"),
    "padded in brackets": (lambda w: f"[{w.pid:6}] up\n", lambda w: "[      ] up\n"),
    "a table that fits its values": (
        lambda w: table(World(w.random(), later=True)),
        lambda w: table(w).replace("7  sh", "8  sh"),
    ),
    "a ruled line": (
        lambda w: f" 3 passed in {w.uniform(1, 20):.2f}s ".center(60, "="),
        lambda w: f" 2 passed in {w.uniform(1, 20):.2f}s ".center(60, "="),
    ),
    "a steady twin under another label": (
        lambda w: f"built 2020-01-01T00:00:00Z\nnow {w.at('%Y-%m-%dT%H:%M:%SZ')}\n",
        lambda w: f"built 2021-01-01T00:00:00Z\nnow {w.at('%Y-%m-%dT%H:%M:%SZ')}\n",
    ),
    "a steady twin under another heading": (
        lambda w: f"parent:\n  pid: 1\nchild:\n  pid: {w.pid}\n",
        lambda w: f"parent:\n  pid: 2\nchild:\n  pid: {w.pid}\n",
    ),
    "columns": (
        lambda w: f"{w.at('%H:%M:%S')},100,{w.pid},{w.randint(2, 99)},7\n",
        lambda w: f"{w.at('%H:%M:%S')},101,{w.pid},{w.randint(2, 99)},7\n",
    ),
    "a number below an epoch": (
        lambda w: f"{w.now.timestamp():.0f}\n{w.pid}\n",
        lambda w: f"{w.pid}\n{w.now.timestamp():.0f}\n",
    ),
    "a rule that another makes needless": (
        lambda w: f"a {w.pid} end\n{w.pid + 1} end\n",
        lambda w: f"b {w.pid} end\n{w.pid + 1} end\n",
    ),
    "a steady duration": (
        lambda w: f"took {w.spent(1e-3)}ms, limit 500ms\n",
        lambda w: f"took {w.pid}ms, limit 600ms\n",
    ),
    "a unit": (lambda w: f"took {w.spent(1e-3)}ms\n", lambda w: f"took {w.pid}s\n"),
    "a timing too short to move": (
        lambda w: f"Ran 2 in {w.later and w.spent(1e-3) / 1000:.3f}s",
        lambda w: "Ran 3 in 0.000s",
    ),
    "a time's format": (lambda w: w.at("%Y-%m-%dT%H:%M:%SZ"), lambda w: w.at("%Y-%m-%d %H:%M:%S")),
    "an epoch's unit": (lambda w: f"t={w.now.timestamp():.0f}", lambda w: f"t={w.now.timestamp() * 1000:.0f}"),
    "an id's length": (lambda w: w.hex(32), lambda w: w.hex(31)),
    "a JSON type": (lambda w: json.dumps({"pid": w.pid}), lambda w: json.dumps({"pid": str(w.pid)})),
    "one item of a list": (lambda w: json.dumps([5, w.pid]), lambda w: json.dumps([6, w.pid])),
    "ids that are linked": (linked, lambda w: linked(w, same=False)),
    "numbers that are linked": (lambda w: f"made {w.pid}\ngot {w.pid}", lambda w: f"made {w.pid}\ngot {w.pid + 1}"),
    "addresses that are reused": (
        lambda w: "".join(f"{name} 0x7f{w.pid:08x}{w.choice('08')}0\n" for name in "ab"),
        lambda w: "a 0x0\nb 0x0\n",
    ),
    "shuffled words": (lambda w: "\n".join(w.mixed(["a", "a", "b", "c"])), lambda w: "a\nb\nb\nc"),
    "shuffled numbers": (lambda w: "\n".join(w.mixed("12345")), lambda w: "\n".join(w.mixed("12346"))),
    "shuffled lines with noise": (workers, lambda w: workers(w).replace("worker 3", "worker 4")),
    "steady lines beside shuffled ones": (workers, lambda w: workers(w, steps=("step 2", "step 1"))),
    "two shuffled sections": (
        lambda w: "\n".join(["ok:", *w.mixed(["ant", "bee", "cat"]), "bad:", *w.mixed(["dog", "elk", "fox"])]),
        lambda w: "\n".join(["ok:", *w.mixed(["ant", "bee", "dog"]), "bad:", *w.mixed(["cat", "elk", "fox"])]),
    ),
    "a shuffled body": (
        lambda w: Capture(200, body={"json": shuffled_json(w)}),
        lambda w: Capture(200, body={"json": {**shuffled_json(w), "steps": [1, 3, 2]}}),
    ),
    "shuffled printed JSON": (lambda w: json.dumps(shuffled_json(w)), lambda w: json.dumps(shuffled_json(w, "abd"))),
    "shuffled pretty JSON": (
        lambda w: json.dumps(shuffled_json(w), indent=2),
        lambda w: json.dumps({**shuffled_json(w), "steps": [2, 1, 3]}, indent=2),
    ),
    "shuffled JSON lines": (
        lambda w: "".join(json.dumps({"ts": w.now.timestamp(), "job": n}) + "\n" for n in w.mixed(range(4))),
        lambda w: "".join(json.dumps({"ts": w.now.timestamp(), "job": n}) + "\n" for n in w.mixed(range(1, 5))),
    ),
    "ids as keys": (
        lambda w: Capture(200, body={"json": {w.uuid(): {"n": n, "at": w.pid} for n in range(3)}}),
        lambda w: Capture(200, body={"json": {w.uuid(): {"n": n * 2, "at": w.pid} for n in range(3)}}),
    ),
    "ids as printed keys": (
        lambda w: json.dumps({w.hex(12): name for name in "ab"}),
        lambda w: json.dumps({w.hex(12): name for name in "ac"}),
    ),
    "a shuffled header": (
        lambda w: Capture(200, {"allow": ", ".join(w.mixed(["GET", "HEAD", "PUT"]))}),
        lambda w: Capture(200, {"allow": "GET, HEAD"}),
    ),
    "a repeated header": (
        lambda w: Capture(200, {"set-cookie": [f"sid={w.hex(32)}; Path=/", "theme=1"]}),
        lambda w: Capture(200, {"set-cookie": [f"sid={w.hex(32)}; Path=/a", "theme=1"]}),
    ),
    "metrics": (
        lambda w: Capture(200, effects={"metrics": {'sum{p="/"}': w.random(), "n": 1}}, probes=("metrics",)),
        lambda w: Capture(200, effects={"metrics": {'sum{p="/"}': w.random(), "n": 2}}, probes=("metrics",)),
    ),
    "frames": (
        lambda w: Capture(101, ws=[{"json": {"id": w.uuid()}}, *({"text": n} for n in w.mixed("abc")), {"code": 1}]),
        lambda w: Capture(101, ws=[{"code": 1}, *({"text": n} for n in w.mixed("abc")), {"json": {"id": w.uuid()}}]),
    ),
    "temporary files": (
        lambda w: Capture(0, effects={"files": {f"tmp.{w.text(BASE62, 8)}": {"content": n} for n in "abc"}}),
        lambda w: Capture(0, effects={"files": {f"tmp.{w.text(BASE62, 8)}": {"content": n} for n in "abb"}}),
    ),
    "a byte that is not UTF-8": (lambda w: f"caf\udce9 {w.pid}\n", lambda w: f"caf\udce8 {w.pid}\n"),
    "a line that only looks like JSON": (lambda w: f"[{w.at('%H:%M:%S')}]\n", lambda w: "[]\n"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_noise_passes_and_the_change_beside_it_fails(name):
    program, changed = PROGRAMS[name]
    for seed in range(3):
        rules = learned(program, seed=seed)
        golden = World(-1).ran(program)
        fired = evidence([captured(golden)]).under(rules)[0].applied
        assert all(one.rule.id in fired or one.rule.may_fire_alone for one in rules)
        assert difference(rules, golden, *(World(run, later=True).ran(program) for run in range(25))) is None, rules
        assert difference(rules, golden, World(-2).ran(changed)), rules


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (lambda w: "a\n" + "retrying\n" * w.randint(0, 1), 'a line comes and goes: "retrying"'),
        (lambda w: json.dumps({"a": 1, **w.choice([{}, {"cached": 1}])}), 'a field comes and goes: "cached"'),
        (lambda w: json.dumps({w.choice(["left", "right"]): 1}), "a field comes and goes"),
        (lambda w: Capture(200, w.choice([{}, {"x-cache": "hit"}])), "x-cache: the header comes and goes"),
        (lambda w: Capture(w.choice([0, 1])), "the outcome itself changes"),
        (lambda w: Capture(101, ws=[{"code": w.choice([1000, 1006])}]), "the outcome itself changes"),
        (lambda w: w.choice(["heads", "tails"]), "not a time, a number or an id"),
        (lambda w: w.choice(["dead", "face", "beef"]), "not a time, a number or an id"),
        (lambda w: w.choice(["ValueError", "IndexError"]), "not a time, a number or an id"),
        (
            lambda w: w.choice(["orange", "banana", "cherry", "tomato", "papaya", "almond"]),
            "not a time, a number or an id",
        ),
        (lambda w: f"took {w.choice([str(w.pid), 'error'])}", "not a time, a number or an id"),
        (lambda w: "." * w.randint(3, 9), "not a time, a number or an id"),
        (lambda w: "in {}, out {}, lost {}".format(*w.mixed("234")), "values change places within a line"),
        (
            lambda w: "".join(f"task {a} on {b}\n" for a, b in zip(w.mixed("2345"), w.mixed("6789"), strict=True)),
            "paired up differently",
        ),
        (
            lambda w: "".join(f"{n}\n" + "".join(w.mixed([f" {n}a\n", f" {n}b\n"])) for n in w.mixed("xyz")),
            "and so do the lines inside them",
        ),
        (lambda w: f"ok={w.randint(0, 1)}", "a flag changes"),
        (lambda w: json.dumps({"ok": w.random() < 0.5}), "not a time, a number or an id"),
        (lambda w: json.dumps({"n": w.choice([1, "1"])}), "its type changes"),
        (lambda w: "a" + " " * w.randint(1, 4) + "b", "the spacing changes"),
        (lambda w: w.randbytes(64).decode(errors="surrogateescape"), "bytes that are not text"),
        (lambda w: f"value 42\nvalue {w.pid}\n", "would cover a value that did not move"),
        (lambda w: f"[[1], [2]]\n{w.mixed([[4], [5], [6]])}\n", "would also cover items that kept theirs"),
    ],
)
def test_what_no_narrow_rule_steadies_is_refused_with_its_cause(program, cause):
    assert cause in learned(program)


def test_what_only_looks_like_noise_gets_no_rule():
    text = "2020-01-01 12:00:00 id 123e4567-e89b-42d3-a456-426614174000 timeout 30s, every 1ms, on 2031-11-02\n"
    assert learned(lambda _: text) == []


def test_todays_date_is_left_alone_when_the_cell_gave_it():
    given = evidence(runs(lambda _: "due 2031-10-24"))
    assert propose({"cell": given._replace(reader=given.reader._replace(given="--due=2031-10-24"))}) == {"cell": []}


def test_the_same_noise_in_many_cells_is_one_rule_and_skips_the_steady_one():
    cells = {str(n): evidence(runs(lambda w, n=n: f"{chr(97 + n)}: {w.hex(8)}\n", seed=n)) for n in range(20)}
    proposals = propose({**cells, "steady": evidence(runs(lambda _: "z: 0123abcd\n"))})
    assert proposals.pop("steady") == []
    assert len({one.rule for rules in proposals.values() for one in rules}) == 1


def test_a_reading_that_sat_still_by_luck_shares_the_rule_of_the_cell_where_it_moved():
    programs = {
        "moves": lambda w: f"waited {w.choice([12, 13])}ms",
        "lucky": lambda _: "waited 12ms",
        "another reading": lambda _: "waited 500ms",
        "another label": lambda _: "limit 12ms",
    }
    proposals = propose({name: evidence(runs(program)) for name, program in programs.items()})
    assert len(proposals["moves"]) == 1
    assert proposals == {**{name: [] for name in programs}, "moves": proposals["moves"], "lucky": proposals["moves"]}


def test_a_thousand_labels_take_one_rule():
    names = [World(n).text(string.ascii_lowercase, 7) for n in range(1000)]
    assert len(learned(lambda w: "".join(f"{name} ({w.randint(0, 30)}ms)\n" for name in names))) == 1


def test_the_products_own_rules_come_first():
    tolerance = Rule("close", Selector(pointer="/score"), "tolerance", {"abs": "0.5"})
    own = (tolerance, *pack("uuid"))

    def program(w, score=3):
        return Capture(200, body={"json": {"score": score + w.random() / 10, "log": f"{w.uuid()} {w.pid}"}})

    rules = learned(program, own)
    assert [one.rule.selector.pointer for one in rules] == ["/log"]
    assert difference(rules, program(World(-1)), program(World(-2, later=True)), own=own) is None
    assert difference(rules, program(World(-1)), program(World(-2), score=9), own=own)


@pytest.mark.parametrize("layout", ["{}\nfound 1\n\n", "{}\n  found 1\n"])
def test_a_block_that_kept_its_place_by_luck_is_sorted_with_its_like(layout):
    def listing(names):
        return "".join(map(layout.format, names))

    rules = learned(lambda w: listing(["first", *w.mixed(["a", "b", "c"]), "last"]))
    assert (
        difference(rules, listing(["first", "a", "b", "c", "last"]), listing(["c", "last", "first", "b", "a"])) is None
    )
