"""Where a login session keeps its temporary files."""

import os
import sys

_CS_DARWIN_USER_TEMP_DIR = 65537  # from <unistd.h>; `os.confstr_names` lacks it


def get_default_session_variables() -> dict[str, str]:
    """Return the variable that the system sets for a login session, for a process that did not inherit it."""
    if sys.platform == "darwin":
        return {"TMPDIR": os.confstr(_CS_DARWIN_USER_TEMP_DIR) or ""}
    return {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}"}
