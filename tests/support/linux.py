"""Skip conditions for tests that need a Linux feature. The skip reason names the feature."""

import sys

import pytest

IS_LINUX = sys.platform == "linux"


def linux_only(feature):
    return pytest.mark.skipif(not IS_LINUX, reason=f"needs Linux, for {feature}")


def require_linux(feature):
    """Skip the current test unless on Linux. Fixtures and helpers use this, since they cannot have marks."""
    if not IS_LINUX:
        pytest.skip(f"needs Linux, for {feature}")


needs_capture = linux_only("output capture")
needs_gnu_tools = linux_only("the options and messages of GNU tools")
