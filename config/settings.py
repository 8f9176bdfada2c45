"""Every setting comes from the environment or `.env`; see docs/configuration.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from accounts.rates import RATE_HELP, is_rate
from config import environment
from config.version import __version__

django_stubs_ext.monkeypatch()

env = environ.Env()
if (env_file := Path(env.str("ENV_FILE", ".env"))).is_file():
    env.read_env(env_file)

VERSION = __version__
BASE_DIR = Path(__file__).resolve().parent.parent

DATA_DIR = Path(env.str("DATA_DIR", "") or environment.default_data_dir(BASE_DIR))
DATA_DIR = DATA_DIR.expanduser().resolve()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"DATA_DIR ({DATA_DIR}) is unusable: {error.strerror}.") from None

DATABASE_URL: str = env.str("DATABASE_URL", "")
REDIS_URL: str = env.str("REDIS_URL", "")


# Address and safety

BASE_URL = environment.as_origin(
    env.str("BASE_URL", "") or environment.default_base_url(DATA_DIR), "BASE_URL"
)
IS_PUBLIC = not environment.is_loopback(BASE_URL)
IS_HTTPS = BASE_URL.startswith("https:")
DEBUG: bool = env.bool("DEBUG", False)

# Read past django-environ, which takes a value that starts with "$" for another variable's name.
SECRET_KEY: str = env.ENVIRON.get("SECRET_KEY", "")
if not SECRET_KEY and IS_PUBLIC and REDIS_URL:
    raise ImproperlyConfigured("SECRET_KEY must be set, so that every process has the same one.")
SECRET_KEY = SECRET_KEY or environment.kept_secret_key(DATA_DIR)

environment.refuse_unsafe_settings(base_url=BASE_URL, debug=DEBUG, secret_key=SECRET_KEY)

# config.middleware.canonical_address replaces the host and scheme of every request.
ALLOWED_HOSTS = [urlsplit(BASE_URL).netloc.removesuffix(f":{urlsplit(BASE_URL).port}")]
SECURE_PROXY_SSL_HEADER = ("DRIFTLINE_SCHEME", "https")

CSRF_TRUSTED_ORIGINS = environment.own_origins(BASE_URL)
MCP_ALLOWED_ORIGINS = CSRF_TRUSTED_ORIGINS + [
    environment.as_origin(origin, "MCP_ALLOWED_ORIGINS")
    for origin in env.list("MCP_ALLOWED_ORIGINS", default=[])
]

# These routes take no cookie, and /mcp checks the origin itself.
CORS_URLS_REGEX = r"^/mcp/?$"
CORS_ALLOW_ALL_ORIGINS = True
CORS_ALLOW_METHODS = ["GET", "POST"]
CORS_ALLOW_HEADERS = [
    "accept",
    "authorization",
    "content-type",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "x-api-key",
]
CORS_EXPOSE_HEADERS = [
    "RateLimit-Limit",
    "RateLimit-Remaining",
    "RateLimit-Reset",
    "Retry-After",
    "WWW-Authenticate",
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024


# Django

INSTALLED_APPS = [
    "config",
    "mcpserver",
    "planning",
    "notifications",
    "accounts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "corsheaders",
    "rest_framework",
]

MIDDLEWARE = [
    "config.middleware.canonical_address",
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
]

ROOT_URLCONF = "config.urls"
AUTH_USER_MODEL = "accounts.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
MEDIA_ROOT = DATA_DIR / "media"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.authentication.AgentKeyAuthentication"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # A 4xx is the caller's business, and its path may hold a signed secret.
        "django.request": {"level": "ERROR"},
    },
}


# What lower apps need from higher ones; see accounts/hooks.py

VISIBLE_PROJECTS_FUNCTION = "planning.visibility.visible_project_ids"
PROJECT_AUDIENCE_FUNCTION = "planning.visibility.project_audience"


# Database

database: dict[str, Any]
if DATABASE_URL:
    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgres://. Leave it unset to use SQLite in DATA_DIR."
        )
    database = env.db_url_config(DATABASE_URL) | {"CONN_HEALTH_CHECKS": True}
    database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "driftline.sqlite3",
        "OPTIONS": {
            # A deferred transaction that starts to write fails at once if another is writing.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }

DATABASES = {"default": database | {"CONN_MAX_AGE": None}}

# Each thread keeps one database connection.
WEB_THREADS: int = env.int("WEB_THREADS", 8)


# Rate limits

RATE_LIMIT: str = env.str("RATE_LIMIT", "") or "100/m"
if not is_rate(RATE_LIMIT):
    raise ImproperlyConfigured(f"RATE_LIMIT is {RATE_LIMIT!r}. {RATE_HELP}")

CACHES: dict[str, dict[str, Any]] = {
    "local": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    },
}
CACHES["default"] = CACHES["local"]

if REDIS_URL:
    CACHES["default"] = {
        "BACKEND": "accounts.counters.SharedCounters",
        "LOCATION": REDIS_URL,
        "OPTIONS": {"socket_timeout": 0.25, "socket_connect_timeout": 0.25},
    }
