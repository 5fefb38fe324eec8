"""The values of the secrets that oracle.yaml names, which come from the environment."""

import os
from typing import TYPE_CHECKING

from shadow_oracle.model.settings import Settings

if TYPE_CHECKING:
    from shadow_oracle.model.secrets import Secrets


def secrets_of(settings: Settings) -> "Secrets | None":
    if not settings.secrets:
        return None
    from shadow_oracle.model.secrets import Secrets

    return Secrets({name: os.environ.get(name, "") for name in settings.secrets})
