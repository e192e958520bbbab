"""The C++ tests, with a PostgreSQL for those of the store and the service."""

import os
import subprocess

import pytest


@pytest.mark.parametrize("suites", ["-On/*", "On/*/sqlite", "On/*/postgres"])
def test_cpp(suites, postgres):
    settings = {
        "SOMKIT_TEST_POSTGRES": postgres.new_database(),
        "RC_PARAMS": "seed=1 max_success=60",
    }
    result = subprocess.run(
        ["somkit-tests", "--gtest_brief=1", f"--gtest_filter={suites}"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ] 0 " not in result.stdout and "SKIPPED" not in result.stdout
