"""A learned mask passes the same program on another day and machine, and fails a regression inside the noise."""

import base64
import json
from datetime import timedelta, timezone

import pytest

from shadow_oracle.compare.differ import compare
from shadow_oracle.learn.propose import propose
from shadow_oracle.learn.stored import LearnedFile
from shadow_oracle.model.capture import Capture
from worlds import BASE62, World, difference, evidence, learned, runs

ISO, COOKIE = "%Y-%m-%dT%H:%M:%SZ", "%a, %d-%b-%Y %H:%M:%S GMT"
NIL = "00000000-0000-0000-0000-000000000000"


def token(w, role="user", life=3600, algorithm="HS256"):
    now = int(w.now.timestamp())
    parts = {"alg": algorithm}, {"role": role, "iat": now, "exp": now + life, "jti": w.hex(16), "say": 'a "b"'}
    encoded = [json.dumps(part).encode() for part in parts] + [w.randbytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in encoded)


def in_zone(w, hours, **later):
    return (w.now + timedelta(**later)).astimezone(timezone(timedelta(hours=hours))).isoformat(timespec="seconds")


def ranking(w, layout="{} {}", reverse=False, scores=(90, 80, 80, 70, 70, 60)):
    rows = sorted(w.mixed(list(zip(("ann", "bob", "cy", "di", "ed", "flo"), scores, strict=True))), key=lambda r: -r[1])
    return [layout.format(*row) for row in (rows[::-1] if reverse else rows)]


def workers(w, layout="worker {} {}", steps=("read", "parsed", "wrote"), names="123"):
    remaining = {name: iter(steps) for name in names}
    return "".join(layout.format(name, next(remaining[name])) + "\n" for name in w.mixed(list(names) * len(steps)))


def feed(w, price=3, order=("head", "items")):
    items = "".join(
        f"<item {' '.join(w.mixed([f'id={chr(34)}{n}{chr(34)}', 'ok=' + repr('y')]))}><p>{n * price}</p></item>"
        for n in w.mixed([1, 2, 3])
    )
    parts = {"head": f"<head>{w.at(ISO)}</head>", "items": f"<items>{items}</items>"}
    return f"<feed>{''.join(parts[name] for name in order)}</feed>"


def bar(w, total=40, aside=""):
    counts = [*sorted(w.sample(range(total), w.randint(2, 6))), total]
    return "".join(f"{aside}\rCopying [{'#' * (n // 4):<10}] {n}/40" for n in counts) + "\ndone\n"


def multipart(w, kind="a", last="\udc80"):
    boundary = f"----WebKitFormBoundary{w.text(BASE62, 16)}"
    parts = (f"kind\r\n\r\n{kind} {w.at(ISO)}", f"file\r\n\r\n\udc89PNG\r\n\x1a\n\0\0 12 {last}")
    return "".join(f"--{boundary}\r\nContent-Disposition: name={part}\r\n" for part in parts) + f"--{boundary}--\r\n"


def as_json(**members):
    return Capture(200, body={"json": members})


# name -> the program, and then regressions of it
CASES = {
    "an expiry": (
        lambda w: f"expires {w.at(ISO, hours=1)}",
        *(lambda w, hours=hours: f"expires {w.at(ISO, hours=hours)}" for hours in (-1, 0, 2, 24, 0.5)),
    ),
    "the time": (
        lambda w: f"at {w.at(ISO)}",
        lambda w: "at 1970-01-01T00:00:00Z",
        lambda w: "at 2031-25-12T10:00:00Z",
        lambda w: "at 2031-02-30T10:00:00Z",
        lambda w: f"at {w.at(ISO, hours=-5)}",
    ),
    "a cookie": (
        lambda w: Capture(200, {"set-cookie": f"a=1; Expires={w.at(COOKIE, days=30)}"}),
        lambda w: Capture(200, {"set-cookie": f"a=1; Expires={w.at(COOKIE, days=-30)}"}),
        lambda w: Capture(200, {"set-cookie": f"a=1; Expires={w.at(COOKIE, days=3)}"}),
    ),
    "an epoch": (
        lambda w: as_json(since=int(w.now.timestamp() * 1000) - 30 * 86_400_000),
        lambda w: as_json(since=int(w.now.timestamp() * 1000)),
    ),
    "a short life": (
        lambda w: json.dumps({"exp": int(w.now.timestamp()) + 60}),
        lambda w: json.dumps({"exp": int(w.now.timestamp())}),
    ),
    "a zone": (lambda w: in_zone(w, 2 - w.now.month % 2), lambda w: w.at("%Y-%m-%dT%H:%M:%S+02:00")),
    "an expiry west of Greenwich": tuple(
        lambda w, minutes=minutes: w.at("%a, %d %b %Y %H:%M:%S -0700", hours=-7, minutes=minutes)
        for minutes in (10, -10)
    ),
    "an expiry in an unnamed zone with summer time": tuple(
        lambda w, minutes=minutes: w.at("%F %T", hours=9 + w.now.month % 2, minutes=minutes) for minutes in (10, -10)
    ),
    "two lists in XML": tuple(
        lambda w, kept=kept: "".join(f"<l><i>{'</i><i>'.join(each)}</i></l>" for each in (w.mixed("abc"), kept))
        for kept in ("xyz", "zyx")
    ),
    "a month in a path": tuple(lambda w, days=days: w.at("/uploads/%Y/%m/a.png", days=days) for days in (0, -40)),
    "a share": tuple(lambda w, scale=scale: f"hits {w.uniform(91, 95) * scale:.1f}%" for scale in (1, 0.01)),
    "a share of the processor": (lambda w: f"{3 if w.later else w.randint(95, 99)}% CPU", lambda w: "9900% CPU"),
    "a duration that scatters": tuple(
        lambda w, unit=unit: f"query {w.uniform(100, 300):.2f}{unit}" for unit in ("ms", "µs", "s")
    ),
    "a ranking in XML": tuple(
        lambda w, reverse=reverse: f"<r>{''.join(ranking(w, '<p n={!r}>{}</p>', reverse))}</r>"
        for reverse in (False, True)
    ),
    "a day before its month": (
        lambda w: w.at("%d/%m/%Y %H:%M:%S", days=40),
        lambda w: w.at("%d/%m/%Y %H:%M:%S", days=4),
    ),
    "a time of day": (lambda w: w.at("[%H:%M:%S] up"), lambda w: w.at("[%H:%M:%S] up", hours=3)),
    "today": (lambda w: w.at("on %Y-%m-%d"), lambda w: w.at("on %Y-%m-%d", days=1)),
    "a time with jitter": (
        lambda w: w.at(ISO, seconds=w.randint(300, 900)),
        lambda w: w.at(ISO, days=1),
        lambda w: w.at(ISO, hours=-2),
    ),
    "a clock that starts at a fixed date": (
        lambda w: f"2020-01-01T00:00:0{w.randint(0, 3)}.{w.randint(100, 999)}Z",
        lambda w: "2020-13-01T00:00:00.123Z",
    ),
    "a time in a file's name": (
        lambda w: Capture(0, effects={"files": {w.at("log-%Y%m%d-%H%M%S"): {"content": "x"}}}),
        lambda w: Capture(0, effects={"files": {"log-19700101-000000": {"content": "x"}}}),
    ),
    "a fraction that is left out": (
        lambda w: (w.now.replace(microsecond=0) if w.later else w.now).isoformat(),
        lambda w: (w.now + timedelta(days=1)).isoformat(),
    ),
    "this year": (lambda w: f"Copyright 2019-{w.now.year} Us", lambda w: "Copyright 2019-2030 Us"),
    "a constant that was this year": (lambda w: "since 2031", lambda w: "since 2030"),
    "the host": (lambda w: f"built on host {w.host}\n", lambda w: "built on host localhost\n"),
    "the user": (lambda w: as_json(by=f"{w.user}@{w.host}"), lambda w: as_json(by=f"root@{w.host}")),
    "a constant that was the user's name": (lambda w: "author: mara", lambda w: "author: nobody"),
    "a JWT": (
        lambda w: json.dumps({"token": token(w)}),
        lambda w: json.dumps({"token": token(w, role="admin")}),
        lambda w: json.dumps({"token": token(w, life=-3600)}),
        lambda w: json.dumps({"token": token(w, algorithm="none")}),
        lambda w: json.dumps({"token": token(w).rpartition(".")[0] + "."}),
    ),
    "a JWT in a cookie": (
        lambda w: Capture(200, {"set-cookie": f"s={token(w)}; Secure"}),
        lambda w: Capture(200, {"set-cookie": f"s={token(w, life=86400)}; Secure"}),
    ),
    "a count": (
        lambda w: as_json(rows=w.randint(9950, 10050)),
        *(lambda w, rows=rows: as_json(rows=rows) for rows in (0, 100, 1000, 100_000, -10_000)),
    ),
    "a count that scatters": (lambda w: f"{w.randint(5, 40)} rows", lambda w: "0 rows", lambda w: "2000 rows"),
    "a count that comes twice": (
        lambda w: "read {0}, wrote {0}".format(w.randint(9950, 10050)),
        lambda w: "read 1000000, wrote 1000000",
        lambda w: "read 10001, wrote 10002",
    ),
    "a size": (lambda w: f"wrote 11.{w.randint(0, 9)} KB", lambda w: "wrote 11.5 GB", lambda w: "wrote 11.5 B"),
    "a size at the edge of its unit": (
        lambda w: "size 1.0 MiB" if w.later else f"size {w.uniform(990, 1023):.1f} KiB",
        lambda w: "size 1.0 GiB",
    ),
    "a duration": (
        lambda w: f"took {w.elapsed(w.uniform(0.011, 0.012)) * 1000:.1f}ms",
        lambda w: "took 11.5s",
        lambda w: "took 0.0ms",
    ),
    "a duration on a slow machine": (
        lambda w: f"took {w.elapsed(125) // 60}m5.0s" if w.later else f"took {w.randint(10, 14)}ms",
        lambda w: "took 2m5.0s",
    ),
    "a brief step of a long cell": (
        lambda w: f"{w.elapsed(2) and w.uniform(1, 2):.2f}ms",
        lambda w: f"{w.elapsed(2) and 1.5:.2f}s",
    ),
    "a bare duration": (
        lambda w: as_json(elapsed_ms=round(w.elapsed(9 if w.later else w.uniform(0.01, 0.02)) * 1000)),
        lambda w: as_json(elapsed_ms=15000),
    ),
    "a delay that never moved": (
        lambda w: f"took {w.randint(3, 40)}ms\nretry delay: 0ms",
        lambda w: f"took {w.randint(3, 40)}ms\nretry delay: 2ms",
    ),
    "a wait that may be none": (
        lambda w: f"took {0 if w.later else w.elapsed(w.choice([0.001, 0.009, 0.012, 0.02])) * 1000:.1f}ms",
        lambda w: "took 11.5s",
    ),
    "the rate of a brief step that was held up": (
        lambda w: as_json(time=(took := 0.003 if w.later else w.randint(40, 50) / 1e6), speed=round(1200 / took)),
        lambda w: as_json(time=0.000045, speed=27),
    ),
    "a process id": (lambda w: f"pid {w.pid}", lambda w: "pid 0"),
    "a UUID": (
        lambda w: f"id {w.uuid()}",
        lambda w: f"id {NIL}",
        lambda w: "id 00000000-0000-4000-8000-000000000001",
        lambda w: f"id {w.uuid().replace('-4', '-1')}",
    ),
    "a serial that drops a zero byte": (
        lambda w: f"serial={w.hex(38) if w.later else w.choice('01234567') + w.hex(39)}",
        lambda w: f"serial={w.hex(16)}",
    ),
    "a hex id": (lambda w: f"trace={w.hex(32)}", lambda w: f"trace={'0' * 32}"),
    "ties in a ranking": (
        lambda w: "\n".join(ranking(w)),
        lambda w: "\n".join(ranking(w, reverse=True)),
        lambda w: "ann 90\ndi 70\ned 70\nbob 80\ncy 80\nflo 60",
    ),
    "a ranking of one shape": (
        lambda w: "\n".join(f"item{ord(row[0])} {row[-2:]}" for row in ranking(w)),
        lambda w: "\n".join(f"item{ord(row[0])} {row[-2:]}" for row in ranking(w, reverse=True)),
    ),
    "a ranking without its scores": (
        lambda w: "\n".join(ranking(w, "{}")),
        lambda w: "ann\ndi\ned\nbob\ncy\nflo",
    ),
    **{
        f"a ranking in {name}": tuple(
            lambda w, reverse=reverse, form=form, layout=layout: form([*map(json.loads, ranking(w, layout, reverse))])
            for reverse in (False, True)
        )
        for name, form, layout in (
            ("JSON", lambda items: as_json(top=items), '{{"name": "{}", "score": {}}}'),
            ("printed JSON", lambda items: json.dumps(items, indent=1), '{{"name": "{}", "score": {}}}'),
            ("a list of names", lambda items: as_json(top=items), '"{}"'),
        )
    },
    "workers": (workers, lambda w: workers(w, steps=("read", "wrote", "parsed"))),
    "workers with names and times": tuple(
        lambda w, steps=steps: workers(w, w.at("%H:%M:%S") + " [{}] step {}", steps, "abc") for steps in ("123", "132")
    ),
    "workers in JSON lines": tuple(
        lambda w, steps=steps: workers(w, '{{"w": {}, "step": {}}}', steps) for steps in ("123", "321")
    ),
    "a query": tuple(
        lambda w, last=last: f"GET /?{'&'.join(w.mixed(['a=1', f'at={w.at(ISO)}', last]))} HTTP/1.1"
        for last in ("page=1", "page=2")
    ),
    "a repeated parameter": tuple(
        lambda w, tags=tags: "&".join(w.mixed(["a=1", "b=2", tags])) for tags in ("t=x&t=y", "t=y&t=x")
    ),
    "a printed set": tuple(lambda w, names=names: f"{{{str(w.mixed(names))[1:-1]}}}" for names in ("abc", "abd")),
    "words in a sentence": tuple(
        lambda w, names=names: f"has {' '.join(w.mixed(names.split()))} today"
        for names in ("red green blue", "red green grey")
    ),
    "a due date": (lambda w: w.at("due %Y-%m-%d", days=14), lambda w: w.at("due %Y-%m-%d", days=13)),
    "a month": (lambda w: w.at("for %B %Y"), lambda w: w.at("for %B %Y", days=-40)),
    "a time in a URL": tuple(lambda w, days=days: w.at("?at=%Y-%m-%dT%H%%3A%M%%3A%SZ", days=days) for days in (0, 1)),
    "a spinner": tuple(lambda w, end=end: "Wait " + "|\b/\b" * w.randint(1, 9) + end for end in ("ok", "no")),
    "a session in base64": tuple(
        lambda w, role=role: f"s={token(w, role).split('.')[1]}; Secure" for role in ("user", "admin")
    ),
    "XML": (feed, lambda w: feed(w, price=4), lambda w: feed(w, order=("items", "head"))),
    "a progress bar": (bar, lambda w: bar(w, total=39), lambda w: bar(w, aside="\rERROR: disk")),
    "lines that end in a carriage return": tuple(
        lambda w, name=name: f"{name},{w.at(ISO)}\rbob,2\rcy,3" for name in ("ann", "eve")
    ),
    "a boundary": (multipart, lambda w: multipart(w, kind="b"), lambda w: multipart(w, last="\udc81")),
}


@pytest.mark.parametrize("name", CASES)
def test_another_day_passes_and_each_regression_fails(name):
    program, *regressions = CASES[name]
    for seed in range(2):
        rules = learned(program, seed=seed, count=20)
        golden = World(-1).ran(program)
        later = [World(run, later=True, host="runner-7", user="ci").ran(program) for run in range(20)]
        assert difference(rules, golden, *later) is None, rules
        assert difference(rules, later[0], golden) is None, rules
        for number, regression in enumerate(regressions):
            assert difference(rules, golden, World(-2).ran(regression)), (number, rules)


def compared(program, regression, seed):
    rules = learned(program)
    return compare(*evidence([World(seed).ran(program), World(-seed).ran(regression)]).under(rules)).differences


@pytest.mark.parametrize(
    ("program", "regression", "before", "after"),
    [
        (*CASES["an expiry"][:2], "expires <TS:in 1h>", "expires <TS:1h ago>"),
        (*CASES["a duration"][:2], "took <DURATION:~12ms>", "took <DURATION:~12s, far more>"),
        (*CASES["the host"], "built on host <HOST:its own>\n", "built on host <HOST:localhost>\n"),
    ],
)
def test_a_difference_says_what_became_of_the_value(program, regression, before, after):
    assert [(found.golden, found.candidate) for found in compared(program, regression, 1)] == [(before, after)]


@pytest.mark.parametrize("layout", ["size {0}0 KB", "new size {0} KB"])
def test_a_change_in_or_beside_a_reading_has_one_fingerprint_and_can_be_accepted(layout):
    def program(w, layout="size {0} KB"):
        return layout.format(w.randint(100, 140))

    found = [compared(program, lambda w: program(w, layout), seed) for seed in range(1, 9)]
    assert len({difference.fingerprint for (difference,) in found}) == 1


def test_the_value_in_a_reworded_line_is_still_judged():
    (found,) = compared(lambda w: f"wrote {w.randint(100, 140)} KB", lambda w: "today wrote 120000 KB", 1)
    assert "far more" in found.candidate


def test_five_runs_are_enough_to_tell_a_serial():
    program = CASES["a serial that drops a zero byte"][0]
    assert difference(learned(program, count=5), World(-1).ran(program), World(1, later=True).ran(program)) is None


def test_no_rule_is_left_that_another_keeps_from_firing():
    def program(w):
        return f"key SHA256:{w.text(BASE62 + '+/', 43)}\nCA SHA256:{w.text(BASE62 + '+/', 43)} (using it)\n"

    rules = learned(program)
    assert {one.rule.id for one in rules} == set(evidence(runs(program)).under(rules)[0].applied)


def test_a_count_of_the_runs_themselves_is_not_masked():
    counts = iter(range(7, 99))
    assert "counts the runs themselves" in learned(lambda w: f"visits: {next(counts)}")
    live = evidence(runs(lambda w: f"n={next(counts) ** 2}"))._replace(is_live=True)
    assert "counts the runs themselves" in propose({"cell": live})["cell"]
    moved_by_another_cell = iter([3, 5, 7, 9, 11, *[13] * 7])
    live = evidence(runs(lambda w: f"served {next(moved_by_another_cell)}.0"))._replace(is_live=True)
    assert "counts the runs themselves" in propose({"cell": live})["cell"]


def test_learning_again_tightens_a_mask_that_retains_nothing():
    program = CASES["a count"][0]
    (tight,) = learned(program)
    loose = tight._replace(rule=tight.rule._replace(id="learned/number-rows-000000", retention=None))
    assert propose({"cell": evidence(runs(program))._replace(earlier=[loose])})["cell"] == [tight]


def test_the_file_holds_no_secret_from_a_sample_a_context_or_a_cause():
    steady = "sk4eC39HqLyjWDarjtT1zdp7dc"
    programs = {
        "token": lambda w: as_json(token=w.hex(40), otp=w.randint(100000, 999999), jwt=token(w)),
        "context": lambda w: f"key {steady} {w.pid}\nkey other 5\n",
        "order": lambda w: "\n".join(["top", *w.mixed([f"a {steady}", "b", "c"]), "end"]),
        "cause": lambda w: w.choice([f"ok {steady}", "correct horse battery"]),
    }
    captures = {name: runs(program) for name, program in programs.items()}
    found = propose({name: evidence(each) for name, each in captures.items()})
    assert [name for name, rules in found.items() if isinstance(rules, str)] == ["cause"]
    text = LearnedFile("learned.yaml").updated(found, list(programs)).text()
    issued = [str(value) for capture in captures["token"] for value in capture.body["json"].values()]
    assert not [secret for secret in (steady, steady.lower()[:16], "horse", *issued) if secret in text], text
