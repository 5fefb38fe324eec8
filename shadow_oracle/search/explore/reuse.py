"""Spares the search the making and removing of folders, which are slow calls beside a quick program."""

import os

from shadow_oracle.sandbox.filetree import STAGED_AT
from shadow_oracle.sandbox.site import USUAL_MODES, Scratch


class ReusedScratch(Scratch):
    """Folders that hold only files are emptied and serve again. A difference is confirmed in new ones all the same."""

    def give_back(self, path: str, is_untouched: bool) -> None:
        super().give_back(path, is_untouched or _emptied(path))


def _emptied(site: str) -> bool:
    folders = [f"{site}/{name}" for name in ("work", "home", "tmp")]
    try:
        if any(os.lstat(each).st_mode not in USUAL_MODES for each in (site, *folders)):
            return False
        if len(os.listdir(site)) != len(folders):
            return False
        for folder in folders:
            for name in os.listdir(folder):
                os.unlink(f"{folder}/{name}")
        for folder in (*folders, site):
            os.utime(folder, STAGED_AT)
    except OSError:
        return False
    return True
