"""Usage: check_page.py CHROMIUM JQ_REPORT MANY_REPORT SCREENSHOT_FOLDER"""

import base64
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
    *["--no-sandbox"] * (os.geteuid() == 0),
]
IDS = "[...document.querySelectorAll('#list > * > summary code')].map(code => code.textContent)"
FINDINGS = "[...document.querySelectorAll('.finding:not([hidden]) .number')].map(number => +number.textContent)"
FOCUS = "document.activeElement.textContent"
FOCUS_IS_IN_VIEW = "(box => box.top >= 0 && box.bottom <= innerHeight)(document.activeElement.getBoundingClientRect())"
SHOWN = "document.getElementById('shown').textContent"


class Browser:
    """Chromium reads DevTools commands on descriptor 3 and answers on 4, each message ending in a NUL."""

    def __init__(self, chromium, profile):
        (commands, self.sending), (self.receiving, answers) = os.pipe(), os.pipe()

        def place_pipes():
            high = [fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in (commands, answers)]
            os.dup2(high[0], 3)
            os.dup2(high[1], 4)

        command = [chromium, *FLAGS, f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(command, preexec_fn=place_pipes, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(answers)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1000, 760)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += os.read(self.receiving, 1 << 20) or sys.exit("Chromium has ended")
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        os.write(
            self.sending, json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while "id" not in (message := self.receive()):
            self.events.append(message)
        return message["result"]

    def open(self, path):
        self.load("Page.navigate", url=Path(path).resolve().as_uri())

    def load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not (self.happened("Page.loadEventFired") and self.value("location.protocol") == "file:"):
            self.events.append(self.receive())

    def happened(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).click()")

    def follow(self, action):
        """Runs a script that changes the address, and waits until the page has answered."""
        self.value(f"new Promise(done => {{ addEventListener('hashchange', () => done(), {{once: true}}); {action} }})")

    def follow_link(self, selector):
        self.follow(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, key, code, text=""):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def search(self, text):
        self.value("document.querySelector('[type=search]').select()")
        self.call("Input.insertText", text=text)

    def screenshots(self, folder, name):
        colours = set()
        for theme in ("dark", "light"):
            self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
            colours.add(self.value("getComputedStyle(document.body).backgroundColor"))
            Path(folder, f"{name}-{theme}.png").write_bytes(
                base64.b64decode(self.call("Page.captureScreenshot")["data"])
            )
        expect("themes", len(colours), 2)

    def check_quiet(self):
        expect("errors", self.happened("Runtime.exceptionThrown", "Log.entryAdded"), [])
        expect("requests", len(self.happened("Network.requestWillBeSent")), 1)
        expect("sideways scrolling", self.value("document.documentElement.scrollWidth > innerWidth"), False)


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"{what}: expected {wanted!r}, found {found!r}")


def check_jq(browser, report, folder):
    browser.open(report)
    browser.screenshots(folder, "jq")
    expect("findings", browser.value(FINDINGS), [1, 2, 3, 4, 5, 6, 7, 8])
    expect("cells", len(browser.value(IDS)), 15)
    expect("the search box is at the top", browser.value("filters.getBoundingClientRect().top < 200"), True)
    text = browser.value("document.querySelector('.finding').innerText")
    expect("input and plain labels", all(word in text for word in ("if . then 1 end", "exit code", "stderr")), True)

    for query, cells in (("startswith()", ["cli|ltrimstr-number"]), ('"éb"', ["cli|index-utf8"]), ("Golden", [])):
        browser.search(query)
        expect(f"a search for {query}", (browser.value(IDS), len(browser.value(FINDINGS))), (cells, len(cells)))
    browser.search("nope.json")
    browser.load("Page.reload")
    expect("a search after a reload", browser.value(IDS), ["cli|missing-file"])
    expect("a passing cell's output", "Could not open" in browser.value("list.innerText"), True)
    browser.screenshots(folder, "jq-passing")
    browser.follow("history.back()")
    expect("Back leaves the search", len(browser.value(IDS)), 15)

    browser.click("[value=FAIL]")
    expect("passing cells", len(browser.value(IDS)), 7)
    browser.follow("history.back()")
    browser.follow_link(".finding:nth-of-type(3) [href^='#cells=']")
    expect("a finding's cells", browser.value(IDS), ["cli|parse-error"])
    expect("focus follows", (browser.value(FOCUS), browser.value(FOCUS_IS_IN_VIEW)), ("Cells", True))
    browser.follow_link("#list [href^='#cell=']")
    browser.load("Page.reload")
    expect(
        "a link to a cell", ("cli|parse-error" in browser.value(FOCUS), browser.value(FOCUS_IS_IN_VIEW)), (True, True)
    )
    browser.follow_link("#list [href^='#finding=']")
    browser.load("Page.reload")
    expect(
        "a link to a finding", (browser.value(FOCUS)[:15], browser.value(FOCUS_IS_IN_VIEW)), ("3exit code 4 ->", True)
    )

    for _ in range(4):  # past the finding's three links
        browser.press("Tab", 9)
    expect("the keyboard reaches Copy", browser.value(FOCUS), "Copy")
    browser.value("void (window.copied = new Promise(done => (navigator.clipboard.writeText = done)))")
    browser.press("Enter", 13, "\r")
    expect("what is copied", browser.value("copied")[:23], "shadow accept --group f")
    browser.check_quiet()


def check_phone(browser, report, folder):
    browser.resize(390, 1400)
    browser.open(report)
    browser.screenshots(folder, "jq-phone")
    browser.value("document.querySelectorAll('details').forEach(each => (each.open = true))")
    narrowest = "Math.min(...[...document.querySelectorAll('.old, .new')].map(side => side.offsetWidth))"
    expect("each side has the whole width", browser.value(narrowest) > 340, True)
    browser.check_quiet()
    browser.resize(1000, 760)


def check_many(browser, report, folder):
    browser.open(report)
    browser.screenshots(folder, "many")
    expect("findings", browser.value(FINDINGS), [1, 2, 3, 4, 5])
    expect("the exception is first", browser.value("document.querySelector('.name').textContent"), "greet|4444")
    browser.click("#more")
    expect("paging", browser.value(SHOWN), "Showing 200 of 10000 cells.")
    browser.follow_link(".finding:nth-of-type(4) [href^='#cells=']")
    expect("a finding's cells", browser.value(SHOWN), "Showing 100 of 3000 cells that match, among 10000.")
    browser.click("[name=only]")
    browser.search("welcome 777")
    expect("a search of output", len(browser.value(IDS)), 10)
    expect("only a screenful is drawn", browser.value("document.querySelectorAll('*').length") < 3000, True)
    browser.search("|7777")
    expect("markup as text", "\\x00\\x12]]><b></script><img" in browser.value("list.innerText"), True)
    expect("markup as markup", browser.value("document.images.length"), 0)
    browser.search("|9990")
    browser.screenshots(folder, "many-cell")
    timing = "(() => { const start = performance.now(); render(); return performance.now() - start })()"
    loaded = browser.value("performance.getEntriesByType('navigation')[0].loadEventEnd")
    print(f"10,000 failing cells load in {loaded:.0f} ms, and a search takes {browser.value(timing):.0f} ms.")
    browser.check_quiet()


def main(chromium, jq_report, many_report, folder):
    signal.alarm(300)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(chromium, profile)
        try:
            check_jq(browser, jq_report, folder)
            check_phone(browser, jq_report, folder)
            check_many(browser, many_report, folder)
        finally:
            browser.process.terminate()
            browser.process.wait()
    print("The report works in Chromium, at 15 cells, on a phone, and at 10,000 failing cells.")


main(*sys.argv[1:])
