# What `shadow learn` knows as a typed token. In a regex, {name} stands for an entry of `parts`.
parts:
  month: '(?i:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)'
  weekday: '(?i:Mon(?:day)?|Tue(?:s(?:day)?)?|Wed(?:nesday)?|Thu(?:rs(?:day)?)?|Fri(?:day)?|Sat(?:urday)?|Sun(?:day)?)'
  zone-name: '(?:UTC|GMT|[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|MSK|(?:A[CEWK]|NZ)[SD]T)'
  zone: '(?:Z| ?[+-][01]\d:?[0-5]\d(?: {zone-name})?| ?{zone-name}(?:[+-]\d{4})?|[+-][01]\d(?!\d)|%2B\d\d%3A\d\d)'
  year: '(?:19|2[01])\d\d'
  day: '(?:3[01]|[0-2]?\d)'
  ordinal: '{day}(?:st|nd|rd|th)?'
  sixty: '[0-5]\d'
  hour: '(?:2[0-3]|[01]\d)'
  fraction: '(?:\.\d+|[,:](?:\d{3}){1,3}(?!\d))'
  packed-date: '{year}(?:0[1-9]|1[0-2])(?:3[01]|[0-2]\d)'
  date: >-
    (?:{year}[-/._]{day}[-/._]{day}|{year}[-/ ]{month}[-/ ]{day}|{day}[-/.]{day}[-/.]{year}|{day}/{day}/\d\d|{year}年{day}月{day}日|{ordinal}[-/ ]{month}(?:(?:[-/ ]|, ){year}|[-/]\d\d)?|{month}\.? {1,2}{ordinal}(?:,? {year})?|{packed-date})
  # These are dates only beside a time of day.
  short-date: '(?:{year}:\d\d:\d\d|{day}[-.]{day}[-.]\d\d|\d\d[-/]\d\d|{year}-\d{3}|{day} {month} \d\d|\d{6}|(?<=[DIWEF])\d{4})'
  colon: '(?::|%3[Aa])'
  time: '(?:\d\d?{colon}[0-5]?\d(?:{colon}[0-6]?\d)?(?!\d){fraction}?(?:[ \u202f]?(?i:[AP]M)\b)?{zone}?)'
  file-time: '(?:{hour}[-_.h]?{sixty}[-_.m]?{sixty}(?:\.\d+|[-_]?(?:\d{3}){1,3})?{zone}?)'
  decimal: '\d+(?:\.\d+)?'
  short-unit: '(?:[nuµμm]?s|m|h)'
  long-unit: '(?:(?:nano|micro|milli)?seconds?|[num]?secs?|millis|micros|nanos|min(?:ute)?s?|hours?)'
  size-unit: '(?:[kKMGT]i?[Bb]?|B|bytes?)'
  word-end: '(?![A-Za-z0-9])'

# Tried in this order. `form` names the code that checks the samples and writes the rule's regex.
# `after` must match the text that leads up to the token.
types:
  - {name: uuid, form: uuid, intern: UUID, find: '(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}){word-end}'}
  - name: timestamp
    form: clock
    mask: <TS>
    find: '(?:{weekday},? {1,2})?(?:(?:{month} {1,2}{day}|{day} {month}) {1,2}{time} {year}(?!\d){zone}?|(?:{date}|{short-date})(?:T|,? {1,2}|[_:-]| at | - ){time}|{date}(?:[T_.-]?| at ){file-time}|(?:{date} )?{hour}[-._]{sixty}[-._]{sixty}(?![-._]\d)|{packed-date}[T_-]?{hour}{sixty}|{time}(?:,? (?:{weekday},? )?{date})?|{date}(?:,? {weekday}\b)?|{month},? {year}|{year}[-/](?:0[1-9]|1[0-2])(?![-./]\d))(?!\d)'
  - {name: epoch, form: epoch, mask: <EPOCH>, find: '[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)'}
  - {name: epoch, form: float-epoch, mask: <EPOCH>, find: '[12]\.\d+[eE]\+0?9(?!\d)'}
  - {name: address, form: address, intern: ADDRESS, find: '0[xX][0-9a-fA-F]+{word-end}'}
  # A JWT is opened before this. Any other signed token is noise only from its first part that moves.
  - {name: jwt, form: dotted, intern: JWT, find: 'eyJ[\w-]+\.[\w-]+\.[\w-]+'}
  - {name: jwt, form: dotted, intern: JWT, after: '(?:eyJ[\w-]+|BASE64\(.*\))[.:](?:[\w-]+[.:])?\Z', find: '[\w-]+(?:[.:][\w-]+)?'}
  - {name: mac, form: fixed, intern: MAC, find: '[0-9a-fA-F]{2}(?::[0-9a-fA-F]{2}){5,}'}
  - {name: ip, form: fixed, intern: IP, find: '\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)'}
  - {name: duration, form: duration, mask: <DURATION>, find: '(?:{decimal} ?[hm] ?){0,2}{decimal}(?:e-\d+)? ?{short-unit}{word-end}'}
  - {name: duration, form: spelled-duration, mask: <DURATION>, find: '{decimal}(?:e-\d+)? ?(?:{long-unit}|{short-unit}){word-end}'}
  - {name: duration, form: fixed, mask: <DURATION>, find: 'PT(?:\d+H)?(?:\d+M)?{decimal}S'}
  - {name: size, form: size, mask: <SIZE>, find: '{decimal} ?{size-unit}{word-end}'}
  - {name: number, form: grouped, mask: <NUMBER>, find: '(?<= )\d{1,3}(?:,\d{3})*(?:\.\d+)?(?!,?\d)'}
  - {name: number, form: number, mask: <NUMBER>, find: '(?:(?<!\d\.){decimal}(?:[eE][-+]\d+)?(?!\.?\d)|\d+)'}
  - {name: number, form: signed, mask: <NUMBER>, find: '[-+]?{decimal}(?:[eE][-+]\d+)?(?!\d)'}
  - {name: hex, form: hex, intern: ID, find: '(?:[0-9a-f]+|[0-9A-F]+){word-end}'}
  - {name: random, form: random, intern: ID, find: '[A-Za-z0-9]+(?![+/]*=+(?![\w"''=]))(?![A-Za-z0-9])'}
  - {name: random, form: random, intern: ID, find: '[A-Za-z0-9+/]+={1,2}(?![\w=])'}
  - {name: random, form: random, intern: ID, find: '[A-Za-z0-9_-]+={0,2}'}
  - {name: random, form: random, intern: ID, find: '[A-Za-z0-9+/]+'}
  - {name: random, form: random, intern: ID, find: '[A-Za-z0-9./]{16,}'}
  - {name: random, form: random, intern: ID, find: '(?:[A-Za-z0-9]|%2[BF])+(?:%3D){0,2}'}

# Words before a value, matched at the end of the text that leads up to it.
cues:
  # A number that names something, and so is interned.
  identity: '(?:(?<![A-Za-z])(?i:p?[pt]?id|process|thread|port)|[a-z]I[dD])\W{0,4}\Z'
  # A number that was measured, even if it only ever reads 0 or 1.
  measured: '(?i)(?:took|elapsed|duration|latency|time|ms|millis|micros|nanos|secs?|seconds)\W{0,4}\Z'
  # A duration that was surely measured, even if no run saw it move.
  timed: '(?i)(?:\btook|elapsed(?:[ _]?\w+)?|\breal|\buser|\bsys|\b(?:ran|done|finished|completed?|passed|failed|built)\b.* in)\W{0,4}\Z'
  # A duration that was chosen, and that moves with no clock.
  setting: '(?i)(?:delay|timeout|limit|interval|retry|ttl|backoff|every|max|min|after|budget|threshold)\w*\W{0,4}\Z'
  # A bare number that is the time that something took, in some unit.
  elapsed: '(?:took|elapsed|duration|latency|time|spent|waited|\bdur\b|\breal|\bsys|\bcpu|\brtt?\b|\bwall)\w*(?:\{.*\})?\W{0,4}\Z'
  # A number for each second, by the words before it or after it.
  rate: '(?:(?<![a-z])(?:rate|speed|throughput|[rqtf]ps|ops)|per[ _]?sec(?:ond)?)(?![a-z])\w*\W{0,4}\Z'
  per-second: ' ?[A-Za-z]*(?: ?/ ?s(?:ec(?:ond)?)?\b| ?per sec|bps\b)'
  # An amount of the product's own.
  quantity: '(?i)(?:rows|count|total|size|bytes|[km]b|rss|mem|items|written|balance|amount|score)\w*\W{0,4}\Z'
  # A percentage that depends on how busy the machine is.
  busy: '(?i)cpu|mem|load|idle|util|usage|used|\bsys|\buser|\bgc\b'
  # A number that may be how often something was done.
  count: '(?i)(?:count|counter|total|hits|requests|visits|orders|runs|calls)\w*\W{0,4}\Z'
  # An amount that belongs to the machine, and is quite another on the next.
  ambient: '(?i)(?:uptime|free|avail|inode|monotonic|hrtime|ticks|idle|lru|(?<![a-z])(?:up|load(?:avg)?|ino|fd|age)(?![a-z]))\w*\W{0,4}\Z'
  # A number that is drawn at random.
  drawn: '(?i)(?:nonce|seed|otp|pin|code|token|salt|secret)\W{0,4}\Z'
  # A host's or a user's name that is also an ordinary word, and what has to stand before or after it then.
  common-name: '(?i)(?:root|user|test|admin|app|build|node|runner|ubuntu|debian|localhost|server|host|dev|main|.{1,3})\Z'
  before-name: '(?i)(?:(?:user|host|owner|login|author|node|machine)(?:[ _-]?name)?\W{0,4}|\b(?:by|as|on) |\d\(|@|[r-][w-][xst-]\S? +(?:\d+ +)?(?:\w+[ /]+)?|\A ?)\Z'
  # A line that is worth more runs, since it may hold a duration.
  timing: '(?i)took|elapsed|duration|latency|\d ?(?:[nuµμm]?s|m?sec(?:ond)?s?)\b'
  # The steady start of a generated name.
  prefix: '\A(?:tmp|temp)'
