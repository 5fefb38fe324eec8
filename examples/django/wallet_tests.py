"""The site's own tests. All that they know of the gate is the variable that holds the site's address."""

import json
import os
import re
import unittest
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

PASSWORD = "correct horse"


class Visitor:
    def __init__(self):
        self.browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.headers = {}

    def ask(self, method, path, data=None, form=None):
        body = urlencode(form).encode() if form else json.dumps(data).encode() if data else None
        headers = {**self.headers, **({"Content-Type": "application/json"} if data else {})}
        try:
            answer = self.browser.open(Request(os.environ["SHADOW_URL"] + path, body, headers, method=method))
        except HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read().decode()

    def join(self, name):
        self.ask("POST", "/users", {"name": name, "password": PASSWORD})
        _, answer = self.ask("POST", "/api/login", {"name": name, "password": PASSWORD})
        self.headers["X-CSRFToken"] = json.loads(answer)["csrf_token"]
        return self

    def spend(self, what, cents):
        _, answer = self.ask("POST", "/expenses", {"what": what, "cents": cents})
        return f"/expenses/{json.loads(answer)['id']}"


class Wallet(unittest.TestCase):
    def test_a_name_is_taken_once(self):
        joined = [Visitor().ask("POST", "/users", {"name": "ada", "password": PASSWORD})[0] for _ in range(2)]
        self.assertEqual(joined, [201, 409])

    def test_the_login_form(self):
        visitor = Visitor()
        visitor.ask("POST", "/users", {"name": "bea", "password": PASSWORD})
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', visitor.ask("GET", "/login")[1])[1]
        form = {"username": "bea", "password": PASSWORD, "csrfmiddlewaretoken": token}
        self.assertIn("<h1>bea</h1>", visitor.ask("POST", "/login", form=form)[1])

    def test_an_expense_is_converted_and_deleted(self):
        visitor = Visitor().join("cyd")
        lunch = visitor.spend("lunch", 1200)
        self.assertEqual(json.loads(visitor.ask("GET", lunch + "?in=EUR")[1])["cents"], 1080)
        self.assertEqual(visitor.ask("DELETE", lunch)[0], 204)
        self.assertEqual(visitor.ask("GET", lunch)[0], 404)

    def test_an_expense_is_private(self):
        owner, other = Visitor().join("dan"), Visitor().join("eve")
        taxi = owner.spend("taxi", 900)
        self.assertEqual(other.ask("GET", taxi)[0], 404)
        self.assertIn("taxi", owner.ask("GET", "/expenses")[1])

    def test_the_link_that_logs_out(self):
        visitor = Visitor().join("fay")
        self.assertIn("<form", visitor.ask("GET", "/logout")[1])


if __name__ == "__main__":
    unittest.main()
