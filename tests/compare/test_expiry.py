"""An entry holds through its last day, and no longer."""

from datetime import UTC, datetime, timedelta

import pytest

from shadow_oracle.compare.standing import Standing
from shadow_oracle.model.register import Entry, Register

ENTRY = {"id": "e", "kind": "improvement", "cells": "c", "expected_cells": 1, "rationale": "r"}


@pytest.mark.parametrize(
    ("today", "in_force"), [("2029-12-31", True), ("2030-01-30", True), ("2030-01-31", True), ("2030-02-01", False)]
)
def test_an_entry_is_in_force_through_its_last_day(today, in_force):
    entry = Entry(**ENTRY, expires={"by": "2030-01-31"})
    standing = Standing(Register(entries=(entry,)), ["c"])
    standing.test_conditions(today, None, lambda _: None)
    assert standing.entries("c") == ([entry] if in_force else [])


# At any hour, the date in one of these zones is not the date in UTC.
@pytest.mark.parametrize(("days_left", "zone", "code"), [(0, "EAST-14", 0), (-1, "WEST+12", 2)])
def test_the_gate_goes_by_the_date_in_utc(project, days_left, zone, code):
    project.cells({"id": "c", "exec": {}})
    today = None
    while today != datetime.now(UTC).date():  # once more if midnight passed meanwhile
        today = datetime.now(UTC).date()
        entry = {**ENTRY, "expires": {"by": str(today + timedelta(days_left))}}
        project.write("oracle/accepted-differences.yaml", {"accepted": [entry]})
        run = project.gate("echo a", "echo b", env={"TZ": zone})
    run.exits(code)
