"""Finishing Python's start-up. The shell's function defers it with -S, so that a question reaches the daemon sooner."""

import sys


def enable_site_packages() -> None:
    """Make the installed libraries importable, unless they already are."""
    if "site" not in sys.modules:
        import site

        site.main()
