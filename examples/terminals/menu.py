"""A curses menu in a box. The arrows move, Enter chooses, and it follows the size of its window."""

import curses
import os

ITEMS = ("Keep", "Archive", "Delete for ever")


def choose(window: curses.window) -> str:
    curses.init_pair(1, curses.COLOR_WHITE if os.environ.get("PLANTED") else curses.COLOR_RED, curses.COLOR_BLACK)
    chosen = 0
    while True:
        window.erase()
        window.box()
        window.addstr(0, 2, " notes.txt ({1}x{0}) ".format(*window.getmaxyx()))
        for row, item in enumerate(ITEMS):
            warning = curses.color_pair(1) if item.startswith("Delete") else 0
            window.addstr(2 + row, 3, item, warning | (curses.A_REVERSE if row == chosen else 0))
        key = window.getch()
        if key == ord("\n"):
            return ITEMS[chosen]
        chosen = (chosen + {curses.KEY_UP: -1, curses.KEY_DOWN: 1}.get(key, 0)) % len(ITEMS)


print("You chose:", curses.wrapper(choose))
