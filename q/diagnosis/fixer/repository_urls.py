"""Recognize the URL of a git repository."""

_FORGE_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "git.sr.ht")


def is_repository_url(text: str) -> bool:
    scheme, separator, address = text.partition("://")
    if not separator:
        return text.startswith("git@") and ":" in text
    if scheme in ("git", "ssh") or address.rstrip("/").endswith(".git"):
        return "/" in address
    host, *components = address.rstrip("/").split("/")
    return host in _FORGE_HOSTS and len(components) == 2
