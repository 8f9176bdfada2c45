import os

import pytest


def need(is_present, what):
    """Skip for want of an outside program, except in CI, where nothing may be skipped so."""
    if is_present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


on_postgresql = pytest.mark.skipif(
    not os.environ.get("DATABASE_URL"), reason="runs when DATABASE_URL and REDIS_URL are set"
)
