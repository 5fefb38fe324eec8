"""A shop with two endpoints. Version 2 stores the wrong tax, which no endpoint returns."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg

TAX_PERCENT = {"1": 20, "2": 2}[os.environ["VERSION"]]
database = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, dict(database.execute("SELECT item, count FROM stock ORDER BY item")))

    def do_POST(self):
        item = self.path.removeprefix("/buy/")
        sold = "UPDATE stock SET count = count - 1 WHERE item = %s RETURNING cents"
        with database.transaction():
            (cents,) = database.execute(sold, [item]).fetchone()
            database.execute(
                "INSERT INTO invoices (item, tax_cents) VALUES (%s, %s)", [item, cents * TAX_PERCENT // 100]
            )
        self.answer(201, {"cents": cents})

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
