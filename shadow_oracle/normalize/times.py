"""Reads a date or a time in any common form, and says how far it is from the cell's own clock.

No format is given, so a text can mean several instants: 03/04 is in March or in April, and 10:15 is today or tomorrow.
All are kept, and two sides agree if any of theirs do. A text that can mean none, such as a 25th month, is invalid.
"""

import calendar
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from typing import NamedTuple
from urllib.parse import unquote

from shadow_oracle.model.clock import Clock
from shadow_oracle.model.readings import NOW, SECONDS

DAY, MONTH, YEAR = 86400, 30 * 86400, 365 * 86400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_ZONES = {
    hours: names.split()
    for hours, names in {
        -8: "PST",
        -7: "PDT MST",
        -6: "MDT CST",
        -5: "CDT EST",
        -4: "EDT",
        0: "Z UTC GMT WET",
        1: "BST CET WEST",
        2: "CEST EET",
        3: "EEST MSK",
        5.5: "IST",
        8: "AWST",
        9: "JST KST",
        9.5: "ACST",
        10: "AEST",
        10.5: "ACDT",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
}
# Seconds down to billionths of them. Four, six and eight digits are a year, a time and a date.
_EPOCH = re.compile(r"(?:(\d{10})(?:\d{3}){0,3}|(-?\d{1,3}|\d{5}|\d{7}|\d{9}))(?:\.\d+)?")
_TIME = re.compile(r"(?<!\d)(\d\d?):(\d\d?)(?::(\d\d?))?(?!\d)(?:\.\d+|[,:](?:\d{3})+)?(?:\s?([AaPp])[Mm]\b)?")
_OFFSET = re.compile(r"(?:^\s?|(?<=\d{4}) )(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?(?!\d)")
_JUST_BEFORE = 2  # seconds by which a cached or rounded clock may miss the cell
_FIRST_DAY = date(1970, 1, 1).toordinal()


class Instant(NamedTuple):
    seconds: float  # since the epoch, as if its zone were UTC
    step: int  # the seconds that its last field counts
    zone: int | None = 0  # seconds east of UTC; None if it names none
    has_date: bool = True


class Distance(NamedTuple):
    """A time lies between `least` and `most` seconds after the clock, depending on when in the cell that was read."""

    least: float
    most: float

    @property
    def middle(self) -> float:
        return (self.least + self.most) / 2

    def includes(self, seconds: float) -> bool:
        return self.least - _JUST_BEFORE <= seconds <= self.most + _JUST_BEFORE

    def rounded(self) -> str:
        """The roundest distance that it can be, so that every run of a program gives the same."""
        if self.includes(0):
            return NOW
        for unit, count in (("y", 1), ("d", 1), ("h", 1), ("m", 1), ("s", 10), ("s", 1)):
            number = round(self.middle / (SECONDS[unit] * count)) * count
            if number and (self.includes(number * SECONDS[unit]) or abs(number) >= 20 * count):
                break
        return f"{number:+}{unit}"


def distances(instant: Instant, clock: Clock) -> list[Distance]:
    """The first counts from the cell itself. A time from the life of a shared service before it may also be `now`."""

    def since(start: float, zone: int) -> Distance:
        if instant.step >= MONTH:
            count = _year_of if instant.step == YEAR else _month_of
            return Distance(
                *((count(instant.seconds) - count(at + zone)) * instant.step for at in (clock.ended, start))
            )
        least, most = (instant.seconds - (at + zone) // instant.step * instant.step for at in (clock.ended, start))
        return Distance(least, most)

    zone = instant.zone
    if zone is None:  # a program that is given a zone may still print UTC
        zone = 0 if since(clock.started, 0).includes(0) else clock.utc_offset
    own = since(clock.started, zone)
    return [own, Distance(0, 0)] if not own.includes(0) and since(clock.booted, zone).includes(0) else [own]


def _year_of(seconds: float) -> int:
    return datetime.fromtimestamp(seconds, UTC).year


def _month_of(seconds: float) -> int:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.year * 12 + moment.month


def in_whole_months(instant: Instant, clock: Clock) -> Distance | None:
    """A month from today is 28 to 31 days away. It counts as 30 of them, and twelve months count as a year."""
    if not instant.has_date or instant.step >= MONTH:
        return None
    zone = clock.utc_offset if instant.zone is None else instant.zone
    for now in (clock.started + zone, clock.ended + zone):
        today = datetime.fromtimestamp(now, UTC)
        nearest = round((instant.seconds - now) / (YEAR / 12))
        year, month = divmod(today.year * 12 + today.month - 1 + nearest, 12)
        if not nearest or not 1 <= year <= 9999:
            continue
        # From the 31st, some programs stop at the end of a shorter month, and others run over it.
        for day in (min(today.day, calendar.monthrange(year, month + 1)[1]), today.day):
            due = calendar.timegm((year, month + 1, day, today.hour, today.minute, today.second))
            if due // instant.step * instant.step == instant.seconds:
                seconds = nearest // 12 * YEAR if nearest % 12 == 0 else nearest * MONTH
                return Distance(seconds, seconds)
    return None


def instants(text: str, now: float) -> list[Instant]:
    """All that the text can mean. `now` supplies the year or the day that it leaves out."""
    if re.fullmatch(r"\d{4}", text):
        return [Instant(day * DAY, YEAR, None) for day in _days([(int(text), 7, 1)])]
    if epoch := _EPOCH.fullmatch(text):
        return [Instant(int(epoch[1] or epoch[2]), 1)]
    if re.fullmatch(r"\d\.\d+[eE]\+0?9", text):
        return [Instant(int(float(text)), 1)]
    if re.fullmatch(r"\d{4}[-/]\d\d|[A-Za-z]{3,9},? \d{4}", text):
        return [instant._replace(step=MONTH) for instant in instants(f"{text}-15", now)]
    text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", unquote(text))
    zone = next((int(hours * 3600) for hours, names in _ZONES.items() if set(names) & set(_capitals(text))), None)
    if time := _TIME.search(text):
        after = text[time.end() :]
        if offset := _OFFSET.search(after):
            zone, after = _seconds_east(offset), after[: offset.start()] + after[offset.end() :]
        fields, rest = [int(field) for field in time.groups()[:3] if field], f"{text[: time.start()]} {after}"
        if time[4]:
            fields[0] = fields[0] % 12 + (12 if time[4] in "Pp" else 0) if 1 <= fields[0] <= 12 else 24
        numbers = _unpacked(rest)
    else:
        if (end := re.search(r"(?:(?<=\d{6})-|\+)\d\d:?(?:\d\d)?$", text)) and (offset := _OFFSET.match(end[0])):
            zone, text = _seconds_east(offset), text[: end.start()]
        rest, (numbers, fields) = text, _date_and_time(text)
    hour, minute, second = (*fields, 0, 0, 0)[:3]
    if hour > 23 or minute > 59 or second > 60:
        return []
    words = [word[:3] for word in re.findall("[a-z]{3,}", rest.lower())]
    step, today = (DAY, 3600, 60, 1)[len(fields)], int(now // DAY)
    of_day = hour * 3600 + minute * 60 + second
    if not numbers:
        if not fields:
            return []
        days = [day for day in range(today - 1, today + 2) if abs(day * DAY + of_day - (zone or 0) - now) < 0.6 * DAY]
        return [Instant(day * DAY + of_day, step, zone, has_date=False) for day in days]
    month = next((_MONTHS.index(word) + 1 for word in words if word in _MONTHS), None)
    days = _days(_orders(numbers, month, _year_of(now)))
    if weekday := next((word for word in words if word in _WEEKDAYS), None):
        days = [day for day in days if _WEEKDAYS[date.fromordinal(day + _FIRST_DAY).weekday()] == weekday]
    if len(numbers) + bool(month) < 3 and not any(len(number) == 4 for number in numbers):
        days = [day for day in days if abs(day - today) < 200] or days
    return [Instant(day * DAY + of_day, step, zone) for day in days]


def _capitals(text: str) -> list[str]:
    return re.findall("[A-Z]+", text)


def _seconds_east(offset: re.Match[str]) -> int:
    return (int(offset[2]) * 3600 + int(offset[3] or 0) * 60) * (-1 if offset[1] == "-" else 1)


def _unpacked(text: str) -> list[str]:
    """The numbers in a text, with those that are packed together, as in 20311024, taken apart."""
    numbers: list[str] = []
    for digits in re.findall(r"\d+", text):
        has_year = any(len(number) == 4 for number in numbers)
        if not numbers and (len(digits) >= 8 or (len(digits) == 4 and int(digits) > 1231)):
            numbers += [digits[:4], *re.findall(r"\d\d", digits[4:])]
        elif len(digits) > 4 or (len(digits) == 4 and (has_year or int(digits) <= 1231)):
            numbers += re.findall(r"\d\d", digits)
        else:
            numbers.append(digits)
    return numbers


def _date_and_time(text: str) -> tuple[list[str], list[int]]:
    """Of a text with no colon, such as a file's name."""
    numbers = _unpacked(text)
    named_month = any(month in text.lower() for month in _MONTHS)
    in_date = 2 if named_month else 3
    if len(numbers) >= in_date + 2:
        return numbers[:in_date], [int(number) for number in numbers[in_date : in_date + 3]]
    if len(numbers) == 3 and not named_month and "/" not in text and all(len(number) == 2 for number in numbers):
        return [], [int(number) for number in numbers]
    return numbers, []


def _orders(numbers: list[str], month: int | None, this_year: int) -> Iterator[tuple[int, int, int]]:
    """Each year, month and day that the numbers may be."""
    years = [int(number) for number in numbers if len(number) == 4]
    others = [int(number) for number in numbers if len(number) != 4]
    if not years and len(others) + bool(month) == 3:
        yield from _orders([*numbers[:-1], str(2000 + others[-1])], month, this_year)
        yield from _orders([str(2000 + others[0]), *numbers[1:]], month, this_year)
        return
    for year in years[:1] or range(this_year - 1, this_year + 2):
        if month and len(others) == 1:
            yield year, month, others[0]
        elif not month and len(others) == 2:
            yield year, others[0], others[1]
            if len(numbers[0]) != 4:
                yield year, others[1], others[0]
        elif years and len(others) == 1 and len(numbers[-1]) == 3 and 1 <= others[0] <= 366 and 1 < year < 9999:
            day = date.fromordinal(date(year, 1, 1).toordinal() + others[0] - 1)
            yield day.year, day.month, day.day


def _days(dates: Iterable[tuple[int, int, int]]) -> list[int]:
    """Since the epoch, of those that are in the calendar."""
    days: dict[int, None] = {}
    for fields in dates:
        try:
            days[date(*fields).toordinal() - _FIRST_DAY] = None
        except (ValueError, OverflowError):
            continue
    return list(days)
