"""A throwaway project that is a git repository."""

import subprocess

from support import Project, environment

GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_AUTHOR_NAME": "test",
    "GIT_COMMITTER_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "GIT_ALLOW_PROTOCOL": "file",
}


class Repository(Project):
    def __init__(self, path, build=None):
        super().__init__(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.cache = self.path.parent / "the cache"
        self.git("init", "--quiet", "--initial-branch=main")
        if build:
            self.write("oracle/oracle.yaml", {"build": build})

    def git(self, *args):
        done = subprocess.run(
            ["git", *map(str, args)], cwd=self.path, env=environment(**GIT_SETTINGS), capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def commit(self, subject, **files):
        """A file's name has `__` for a slash, and `_` for the dot before its suffix. Gives the commit."""
        for name, content in files.items():
            self.write(name.replace("__", "/").replace("_", "."), content)
        self.git("add", "--", ".", ":!oracle", ":!.shadow")
        self.git("commit", "--quiet", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def shadow(self, *args, env=None, **options):
        return super().shadow(*args, env={**GIT_SETTINGS, "SHADOW_CACHE": self.cache, **(env or {})}, **options)
