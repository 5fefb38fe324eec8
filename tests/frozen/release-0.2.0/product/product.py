"""The product that this folder's recordings were made from. BUILD is old, new or unreviewed."""

import base64
import json
import os
import random
import socket
import sqlite3
import sys
import time
import uuid
import zipfile

BUILD = os.environ["BUILD"]
REVIEWED = "tea" if BUILD == "old" else "coffee"
IS_UNREVIEWED = BUILD == "unreviewed"


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def expiry():
    print(time.strftime("expires %Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + (-3600 if IS_UNREVIEWED else 3600))))


def token():
    claims = {"role": "admin" if IS_UNREVIEWED else "user", "jti": os.urandom(16).hex(), "iat": int(time.time())}
    parts = b'{"alg":"HS256","typ":"JWT"}', json.dumps(claims).encode(), os.urandom(32)
    print(".".join(map(encoded, parts)))


def identifier():
    print("request", uuid.UUID(int=0) if IS_UNREVIEWED else uuid.uuid4())


def size():
    print(f"wrote {random.randrange(200, 500)}.{random.randrange(10)} {'GB' if IS_UNREVIEWED else 'kB'}")


def archive():
    with zipfile.ZipFile("order.zip", "w") as file:
        for name, text in {"drink.txt": REVIEWED, "cups.txt": "3" if IS_UNREVIEWED else "2"}.items():
            file.writestr(zipfile.ZipInfo(name, (random.randrange(1990, 2030), 1, 1, 0, 0, 0)), text)


def database():
    with sqlite3.connect("shop.db") as connection:
        connection.execute("create table prices (id integer primary key, drink text, cents integer)")
        connection.execute("insert into prices values (1, ?, ?)", (REVIEWED, 350 if IS_UNREVIEWED else 250))
    connection.close()


def stamp():
    for name, is_later in {"a": BUILD != "old", "b": IS_UNREVIEWED}.items():
        open(name, "w").close()
        os.utime(name, (10**9 + 86400 * is_later,) * 2)


def prompt():
    answer = input(f"Pour {REVIEWED}? ")
    print("poured" if answer or IS_UNREVIEWED else "kept")


def serve():
    orders = set()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    while True:
        with listener.accept()[0] as connection:
            method, path, *_ = *connection.recv(65536).decode().split(), "", ""
            if method == "PING":
                connection.sendall(f"{REVIEWED}\r\n{'PANG' if IS_UNREVIEWED else 'PONG'}\r\n".encode())
            elif method:
                order = str(uuid.uuid4()) if method == "POST" else path.removeprefix("/orders/")
                if method == "POST":
                    orders.add(order)
                status = "200 OK" if order in orders else "404 Not Found"
                if method == "DELETE" and not IS_UNREVIEWED:
                    orders.discard(order)
                body = json.dumps({"id": order, "drink": REVIEWED})
                head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
                connection.sendall((head + body).encode())


globals()[sys.argv[1]]()
