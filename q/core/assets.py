"""Locating the shell scripts and completions."""

import os

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def get_asset_path(directory_name: str, file_name: str) -> str:
    """Return the path of `file_name` in `shell/` or `completions/`.

    Those directories are inside the package in a wheel, and next to it in a checkout.
    """
    directory = os.path.join(_PACKAGE_DIRECTORY, directory_name)
    if not os.path.isdir(directory):
        directory = os.path.join(os.path.dirname(_PACKAGE_DIRECTORY), directory_name)
    return os.path.join(directory, file_name)
