"""Prints values that change on every run. The build `unreviewed` also changes something real beside them."""

import base64
import json
import os
import random
import sys
import time

REAL = "changed" if os.environ["BUILD"] == "unreviewed" else "steady"
kind = sys.argv[1]
token = os.urandom(16).hex()
uuid = f"{token[:8]}-{token[8:12]}-4{token[13:16]}-a{token[17:20]}-{token[20:]}"
words = random.sample(["apple", "cherry", "fig", "pear", "plum"], 5)

if kind == "clocks":
    print(time.strftime("started %Y-%m-%dT%H:%M:%SZ"), REAL)
    print(time.strftime("Date: %a, %d %b %Y %H:%M:%S GMT"))
    print(f"epoch {time.time_ns() // 1_000_000}")
elif kind == "measures":
    print(f"took {random.randrange(100, 999)}ms {REAL}")
    print(f"used {random.randrange(10, 99)}.{random.randrange(10)} MiB")
    print(f"load {random.randrange(1, 9)}.{random.randrange(100, 999)}")
    print(f"queue {random.choice([random.randrange(10, 99), random.randrange(1000, 9999)]):>6} waiting")
elif kind == "ids":
    print(f"request {uuid} {REAL}")
    print(f"finished {uuid}")
    print(f"digest {os.urandom(20).hex()}")
    print(f"object at 0x7f{os.urandom(5).hex()}")
    print(f"nonce {base64.b64encode(os.urandom(16)).decode()}")
elif kind == "lines":
    print("fruit:", *words, REAL, sep="\n")
elif kind == "blocks":
    print(REAL, end="\n\n")
    for word in words:
        print(f"[{word}]\nletters = {len(word)}\nfirst = {word[0]}\n")
elif kind == "json":
    print(json.dumps({"id": uuid, "at": time.time_ns() // 1000, "tags": words, "state": REAL}))
elif kind == "keys":
    print(json.dumps(dict.fromkeys(words, REAL)))
elif kind == "files":
    with open(f"run-{token}.log", "w") as log:
        print(f"session {uuid} {REAL}", file=log)
    print(f"pid {os.getpid()}", file=sys.stderr)
