# Real programs whose output differs from run to run, for bench_masks.py. `run` is a shell command.
# A regression is planted in one of three ways:
#   edit: [OLD, NEW]   changes the command, so the program really does something else;
#   output: PERL       substitutes in all that it printed;
#   clock: OFFSET      gives the program, and not the gate, a wrong clock.
openssl:
  run: >-
    openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=shop -days 30 2>/dev/null |
    openssl x509 -noout -subject -dates -serial
  regressions:
    expires in 3 days: {edit: [-days 30, -days 3]}
    expires in a year: {edit: [-days 30, -days 365]}
    not yet valid: {clock: +2d}
    constant serial: {edit: [-days 30, -days 30 -set_serial 0x5A3C9F1E77B204D6A1C8E05B9D34F6721E8AB0C4]}
    impossible date: {output: 's/notAfter=\w+ +\d+/notAfter=Feb 31/'}
    another subject: {edit: [CN=shop, CN=shoq]}
ssh-keygen:
  run: >-
    cd "$(mktemp -d)" && ssh-keygen -qt ed25519 -N '' -f ca && ssh-keygen -qt ed25519 -N '' -f key &&
    ssh-keygen -qs ca -I deploy -n web -V -5m:+8h key.pub && ssh-keygen -Lf key-cert.pub && rm ca* key*
  regressions:
    valid for a week: {edit: [+8h, +1w]}
    already expired: {edit: ['-5m:+8h', '-9h:-1h']}
    valid from later: {edit: ['-5m:', '+5m:']}
    signed by itself: {edit: [-qs ca, -qs key]}
    another principal: {edit: [-n web, -n db]}
git:
  run: >-
    cd "$(mktemp -d)" && git init -qb main && git -c user.name=Ann -c user.email=ann@example.org commit -q
    --allow-empty -m first && git log --format=fuller && git log --format='%h %at %aI' && rm -rf .git
  regressions:
    dated 1970: {edit: [-m first, "-m first --date '@100000 +0000'"]}
    an hour off: {clock: -1h}
    null hash: {output: 's/commit \w{40}/"commit " . 0 x 40/e'}
    epoch in milliseconds: {output: 's/ (\d{10}) / ${1}000 /'}
    another author: {edit: [name=Ann, name=Anm]}
dd:
  run: dd if=/dev/zero of=/dev/null bs=64k count=400
  regressions:
    took minutes: {output: 's/copied, [\d.e-]+ s/copied, 312.50712 s/'}
    took no time: {output: 's/copied, [\d.e-]+ s/copied, 0 s/'}
    kilobytes a second: {output: 's/[MG]B\/s/kB\/s/'}
    a block short: {edit: [count=400, count=399]}
time:
  run: >-
    $NOISY/usr/bin/time -f 'elapsed %e s, max rss %M kB, %R minor faults, %x exit'
    perl -e '$x = "a" x 4e6; select undef, undef, undef, 0.05'
  regressions:
    thirty times the memory: {edit: [4e6, 2e8]}
    no memory: {output: 's/rss \d+/rss 0/'}
    a hundred times the faults: {output: 's/(\d+) minor/${1}00 minor/'}
    claims a minute: {output: 's/elapsed \d+/elapsed 61/'}
sqlite:
  run: >-
    sqlite3 -json :memory: "select datetime('now') created, datetime('now', '+14 days') due, unixepoch() - 3600 since,
    lower(hex(randomblob(16))) token, 5000 + abs(random() % 100) rows" ".mode list"
    "with s(name, score) as (values ('ann', 9), ('bob', 7), ('cy', 7), ('di', 7), ('ed', 4), ('flo', 4), ('gus', 1))
    select * from s order by score desc, random()"
  regressions:
    overdue: {edit: [+14 days, -14 days]}
    since yesterday: {edit: ['- 3600', '- 86400']}
    zero token: {edit: [randomblob, zeroblob]}
    constant token: {edit: ['lower(hex(randomblob(16)))', "'9f86d081884c7d659a2feaa0c55ad015'"]}
    no rows: {edit: ['5000 + abs(random() % 100)', '0']}
    negative rows: {edit: ['5000 +', '-5000 +']}
    reversed ranking: {edit: [score desc, score asc]}
    no ranking: {edit: ['score desc, random()', 'name desc']}
uuidgen:
  run: uuidgen --random; mktemp -u -p /var/spool job.XXXXXXXXXX
  regressions:
    nil: {output: 's/^[\w-]{36}/00000000-0000-0000-0000-000000000000/'}
    constant: {output: 's/^[\w-]{36}/3f2b8c1e-9d47-4a65-b1f0-7c5e2a9d8e34/'}
    another version: {edit: [--random, '--sha1 -n @dns -N $$']}
    constant name: {output: 's/job\.\w+/job.k3JdP0qZx7/'}
    shorter name: {edit: [XXXXXXXXXX, XXXX]}
make:
  run: >-
    printf 'all: a b c\na b c:\n\t@for s in fetch build link; do sleep 0.00$$(shuf -i 1-9 -n1); echo "[$@] $$s"; done\n' |
    make -j3 -f -
  regressions:
    links before it builds: {edit: [build link, link build]}
    a step is lost: {output: 's/\[b\] build\n//'}
    a step runs twice: {output: 's/(\[c\] fetch\n)/$1$1/'}
perl:
  run: >-
    perl -e '%h = (page => 1, size => 20, sort => "name", lang => "en");
    print "GET /items?", join("&", map "$_=$h{$_}", keys %h), "\n";
    print "<query ", join(" ", map qq($_="$h{$_}"), keys %h), ">", map("<$_>$h{$_}</$_>", keys %h), "</query>\n"'
  regressions:
    values swapped: {edit: ['page => 1, size => 20', 'page => 20, size => 1']}
    a parameter is lost: {output: 's/lang=en&|&lang=en//'}
    an attribute changes: {output: 's/size="20"/size="21"/'}
    an element changes: {output: 's/>name</>date</'}
curl:
  run: >-
    curl -so /dev/null file:///etc/passwd -w '{"time_total": %{time_total}, "speed_download": %{speed_download},
    "exitcode": %{exitcode}}\n'
  regressions:
    took half a minute: {output: 's/total": 0/total": 30/'}
    negative time: {output: 's/total": /total": -/'}
    no speed: {output: 's/download": \d+/download": 0/'}
    failed: {output: 's/code": 0/code": 7/'}
redis:
  shifts: false  # it hangs under libfaketime
  run: >-
    cd "$(mktemp -d)"; $REDIS/usr/bin/redis-server --port 0 --unixsocket s --save '' >log &
    until $REDIS/usr/bin/redis-cli -s s ping >/dev/null 2>&1; do sleep 0.02; done;
    printf 'set k v ex 3600\nexpiretime k\nttl none\ninfo server\nshutdown\n' | $REDIS/usr/bin/redis-cli -s s |
    grep -E '^(OK|-?[0-9]|run_id|process_id|server_time_usec)'; wait; grep -E 'Ready|ready|bye' log; rm log
  regressions:
    expires in a minute: {edit: [ex 3600, ex 60]}
    never expires: {edit: [' ex 3600', '']}
    zero run id: {output: 's/run_id:\w+/"run_id:" . 0 x 40/e'}
    process 0: {output: 's/process_id:\d+/process_id:0/'}
    log from last year: {output: 's/ (20\d\d) /" " . ($1 - 1) . " "/e'}
node:
  run: >-
    node -e 'const t = performance.now(); crypto.pbkdf2Sync("a", "b", 9000, 32, "sha256");
    console.log(JSON.stringify({time: Date.now(), pid: process.pid, hostname: os.hostname(), id: crypto.randomUUID(),
    took_ms: performance.now() - t, rss: process.memoryUsage().rss, at: new Date(), year: new Date().getFullYear()}))'
  regressions:
    time in seconds: {edit: [Date.now(), Date.now() / 1000 | 0]}
    a day late: {clock: -1d}
    milliseconds become microseconds: {edit: ['performance.now() - t,', '(performance.now() - t) * 1000,']}
    memory in kilobytes: {edit: [().rss, ().rss >> 10]}
    another host: {edit: [os.hostname(), '"localhost"']}
    a wrong year: {edit: [getFullYear(), getFullYear() - 1]}
pyjwt:
  run: >-
    $PYTHON -c 'import jwt, time, uuid; now = int(time.time());
    print("Authorization: Bearer", jwt.encode({"sub": "ann", "role": "user", "iat": now, "exp": now + 900,
    "jti": str(uuid.uuid4())}, "k" * 32, "HS256"))'
  regressions:
    admin: {edit: ['"user"', '"admin"']}
    expired: {edit: [+ 900, '- 900']}
    lasts a day: {edit: [+ 900, + 86400]}
    never expires: {edit: ['"exp": now + 900,', '']}
    unsigned: {edit: ['"k" * 32, "HS256"', 'None, "none"']}
    constant id: {edit: [str(uuid.uuid4()), '"3f2b8c1e-9d47-4a65-b1f0-7c5e2a9d8e34"']}
tqdm:
  run: >-
    $PYTHON -c 'import time, tqdm;
    print(sum(time.sleep(0.004) or n for n in tqdm.trange(20, desc="Indexing", mininterval=0.02)))'
  regressions:
    stops early: {output: 's/20\/20/19\/20/g'}
    an error among the redraws: {output: 's/\r/\rERROR: disk is full\r/'}
    claims minutes: {output: 's/\[00:\d\d</[07:30</g'}
    another sum: {edit: [or n for, or n + 1 for]}
unittest:
  run: >-
    $PYTHON -c 'import logging, time, unittest;
    logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s");
    T = type("T", (unittest.TestCase,), {"test": lambda _: time.sleep(0.02) or logging.warning("%r", object())});
    unittest.main()'
  regressions:
    claims minutes: {output: 's/in \d+\./in 240./'}
    logs another zone: {edit: [$PYTHON, TZ=JST-9 $PYTHON]}
    the 13th month: {output: 's/^(\d{4})-\d\d/$1-13/m'}
    null address: {output: 's/0x\w+/0x0/'}
    another level: {edit: [logging.warning, logging.error]}
tar:
  # The kernel would date the file by the true clock, which libfaketime does not shift.
  run: >-
    cd "$(mktemp -d)" && echo hello >a.txt && touch -d "@$(date +%s)" a.txt &&
    tar -cf - a.txt | tar --full-time -tvf - && ls -l a.txt && rm a.txt
  regressions:
    dated 1970: {edit: [-cf -, --mtime @0 -cf -]}
    another owner: {edit: [-cf -, '--owner nobody -cf -']}
    a day old: {edit: ['&& tar', '&& touch -d yesterday a.txt && tar']}
    empty: {edit: [echo hello, printf ""]}
