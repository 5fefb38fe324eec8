"""The steps of a flow whose connection outlasts one answer: WebSocket sessions, and streams that are read in parts.

Steps with the same `connection` share one. It is opened by the first of them and closed by the last, so the steps
between can make the service push something to it. Each reports only what was read during it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shadow_drivers.conversation import deadline_of
from shadow_drivers.ws.session import Session
from shadow_oracle.driver import Broken, Context, Fields, Json
from shadow_oracle.driver.browser import Browser
from shadow_oracle.driver.http import Stream, TooLarge, json_body, title

NOT_SENT = "not sent"
UNFINISHED = "unfinished"  # what the step waited for did not come
WAIT_SECONDS = 10.0
_OF_A_LATER_STEP = ("connection", "ws", "events", "save", "expect")


class Answer(NamedTuple):
    form: dict[str, Json]
    last_message: bytes | None = None  # of a session

    @property
    def to_save_from(self) -> dict[str, Json]:
        return self.form if self.last_message is None else {**self.form, "body": json_body(self.last_message)}


def not_sent() -> Answer:
    return Answer({"status": NOT_SENT, "headers": {}, "body": ""})


def check_connections(steps: list[Fields]) -> None:
    firsts: dict[str, Fields] = {}
    lasts = {step["connection"]: step for step in steps if "connection" in step}
    for step in steps:
        if "close" in step.get("ws", ()) and lasts.get(step.get("connection"), step) is not step:
            raise step.error("ws", f'a later step goes on with "{step["connection"]}"; move `close` to the last one')
        if "connection" not in step or (first := firsts.setdefault(step["connection"], step)) is step:
            continue
        kind = "ws" if "ws" in first else "events"
        if kind not in step:
            raise step.error("connection", f'this step goes on with "{step["connection"]}", so it needs `{kind}`')
        for key in step:
            if key not in _OF_A_LATER_STEP:
                raise step.error(key, f'"{key}" belongs to the step that opens "{step["connection"]}"; move it there')


class Connections:
    def __init__(self, browser: Browser, context: Context) -> None:
        self._browser, self._context = browser, context
        self._open: dict[str, Session | Stream] = {}

    def answer(self, step: Mapping[str, Any]) -> Answer:
        """`opens` and `closes` in the step say whether it is the first and the last of its connection."""
        name = step.get("connection", "")
        if not step["opens"] and name not in self._open:
            return not_sent()
        try:
            return self._talk(name, step) if "ws" in step else self._listen(name, step)
        except Broken as problem:
            self._context.service.check_alive()
            self._drop(name)
            return Answer({"status": UNFINISHED, "headers": {}, "body": "", "transport": str(problem)})
        finally:
            if step["closes"]:
                self._drop(name)
            self._context.service.rest()  # what was sent has no answer to wait for, and the next step may rest on it

    def _drop(self, name: str) -> None:
        if name in self._open:
            self._open.pop(name).connection.close()

    def _talk(self, name: str, step: Mapping[str, Any]) -> Answer:
        deadline = deadline_of({"timeout_secs": WAIT_SECONDS, **step["ws"]}, self._context)
        if step["opens"]:
            self._open[name] = Session(self._browser.with_cookies(step), None, self._context, deadline)
        session = self._open[name]
        assert isinstance(session, Session)
        form: dict[str, Json] = {"status": session.handshake.status, "headers": {}, "body": ""}
        if step["opens"]:
            form.update(session.handshake.effects, headers=session.handshake.headers, body=session.handshake.body)
            self._browser.keep_cookies(step, form)
        session.play(step["ws"].get("script", ()), deadline, step["ws"].get("close", True) if step["closes"] else None)
        last_message = session.client.last_message if session.client else None
        return Answer({**form, "ws": session.news()}, last_message)

    def _listen(self, name: str, step: Mapping[str, Any]) -> Answer:
        deadline = deadline_of({"timeout_secs": WAIT_SECONDS}, self._context)
        try:
            if step["opens"]:
                self._open[name] = self._browser.stream(step, deadline)
                self._context.count("requests")
            stream = self._open[name]
            assert isinstance(stream, Stream)
            form = stream.read(step.get("events", 0), deadline)
        except TimeoutError:
            raise Broken(f"what it waits for did not come in {WAIT_SECONDS:g} s") from None
        except TooLarge as problem:
            raise Broken(f"{title(step)} was answered with {problem}, which is the limit") from None
        self._browser.keep_cookies(step, form)
        return Answer(form)
