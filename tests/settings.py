"""The real settings, with a throwaway data folder and nothing taken from a developer's `.env`."""

import atexit
import os
import shutil
import tempfile

os.environ["DATA_DIR"] = tempfile.mkdtemp(prefix="driftline-test-")
atexit.register(shutil.rmtree, os.environ["DATA_DIR"], ignore_errors=True)

os.environ.setdefault("DATABASE_URL", "")
os.environ.setdefault("REDIS_URL", "")
os.environ.update(
    ENV_FILE=os.devnull,
    BASE_URL="http://127.0.0.1:8000",
    S3_BUCKET="",
    RATE_LIMIT="1000000/m",
    MAIL_RATE_PER_ADDRESS="1000000/m",
    MAIL_RATE_PER_CLIENT="1000000/m",
)

from config.settings import *  # noqa: E402, F403
from config.settings import DATA_DIR, DATABASE_URL, DATABASES  # noqa: E402

# Otherwise every new test client would first list all static files. Real servers list them once.
WHITENOISE_AUTOREFRESH = True

if not DATABASE_URL:
    # A file, as in production: a database in memory locks differently under threads.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
    # A server keeps few statements to save memory, and a test process makes thousands.
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 2_000
