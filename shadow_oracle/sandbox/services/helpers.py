"""The services that `with` names, such as a database. They are not under test, and nothing that they print is compared.

A helper boots in the site of the service that needs it, just before that first boots, and stays up until the site
closes. So a restart finds the helper's data as it was left, and each cell with its own boot has a new helper.
"""

import glob
import os

from shadow_oracle.sandbox import filetree
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.service import Service


class Helpers:
    def __init__(self, context: Context) -> None:
        """Boots them, in order."""
        self._services: list[Service] = []
        self.ignore_files: list[str] = []
        self.warnings: list[str] = []
        if names := context.settings.services[context.cell.service or ""].helpers:
            for name in names:
                self._boot(name, context)
            context.witness.begin()  # whatever a helper ran, the binary under test has yet to start

    def _boot(self, name: str, served: Context) -> None:
        context = served.for_helper(name)
        spec, site = context.settings.services[name], context.site
        filetree.stage(spec.files, site.work, site.home, context.settings.data, context.fill)
        before = _folders(site.work)
        service = Service(context)
        service.boot_or_break(spec.ready.timeout_secs or context.cell.timeout)
        self._services.append(service)
        self.ignore_files += spec.ignore_files
        made = dict.fromkeys(sorted(_folders(site.work) - before))
        for folder in filetree.without(made, [*context.settings.ignore_files, *spec.ignore_files]):
            self.ignore_files.append(f"./{glob.escape(folder)}")
            self.warnings.append(
                f'the helper "{name}" made the folder {folder}, so nothing in it is compared; if that is right, '
                "list it under the helper's `ignore_files`"
            )

    def check_alive(self) -> None:
        for service in self._services:
            service.check_alive()


def _folders(path: str) -> set[str]:
    return {entry.name for entry in os.scandir(path) if entry.is_dir(follow_symlinks=False)}
