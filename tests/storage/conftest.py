import os

import pytest

from q.core.environment import Environment


@pytest.fixture
def storage_env(user_env, home_directory):
    """The test user's Environment, for direct calls to q.storage."""
    return Environment(user_env, str(home_directory), os.getpid())


@pytest.fixture
def database_path(home_directory):
    """The path of conversations.db, in an existing directory."""
    (home_directory / ".local/state/q").mkdir(0o700, parents=True)
    return home_directory / ".local/state/q/conversations.db"
