"""Every setting comes from the environment or `.env`; see docs/configuration.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from client.addresses import is_loopback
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
IS_PUBLIC = not is_loopback(BASE_URL)
IS_HTTPS = BASE_URL.startswith("https:")
DEBUG: bool = env.bool("DEBUG", False)

# Read past django-environ, which takes a value that starts with "$" for another variable's name.
SECRET_KEY: str = env.ENVIRON.get("SECRET_KEY", "")
if not SECRET_KEY and IS_PUBLIC and REDIS_URL:
    raise ImproperlyConfigured("SECRET_KEY must be set, so that every process has the same one.")
SECRET_KEY = SECRET_KEY or environment.read_or_create_secret_key(DATA_DIR)

environment.refuse_unsafe_settings(base_url=BASE_URL, debug=DEBUG, secret_key=SECRET_KEY)

# The canonical_address middleware replaces the host and scheme of every request.
ALLOWED_HOSTS = [urlsplit(BASE_URL).netloc.removesuffix(f":{urlsplit(BASE_URL).port}")]
SECURE_PROXY_SSL_HEADER = ("DRIFTLINE_SCHEME", "https")

CSRF_TRUSTED_ORIGINS = environment.own_origins(BASE_URL)
MCP_ALLOWED_ORIGINS = CSRF_TRUSTED_ORIGINS + [
    environment.as_origin(origin, "MCP_ALLOWED_ORIGINS")
    for origin in env.list("MCP_ALLOWED_ORIGINS", default=[])
]

# These routes take no cookie, and /mcp checks the origin itself.
CORS_URLS_REGEX = r"^/(mcp/?|mcp/(register|token|revoke)|\.well-known/.*)$"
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

# Whose X-Forwarded-For to believe.
TRUSTED_PROXIES = environment.as_networks(
    env.str("TRUSTED_PROXIES", "127.0.0.1,::1"), "TRUSTED_PROXIES"
)

WEBHOOK_ALLOWED_NETWORKS = environment.as_networks(
    env.str("WEBHOOK_ALLOWED_NETWORKS", ""), "WEBHOOK_ALLOWED_NETWORKS"
)

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = IS_HTTPS
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024

# Larger bodies, in MB, by path.
UPLOAD_LIMITS = {
    r"(/api/v1)?/tasks/[^/]+/media": 100,
    r"/uploads/[^/]+": 100,
    r"(/api/v1)?/initiatives/[^/]+/pictures": 10,
    r"/projects/[^/]+/import": 20,
    r"/api/v1/projects/[^/]+/test-reports": 50,
}


# Django

INSTALLED_APPS = [
    "config",
    "mcpserver",
    "oauthdoor",
    "planning",
    "notifications",
    "accounts",
    # Without autodiscovery, so that no library adds its tokens to the admin.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "corsheaders",
    "oauth2_provider",
    "rest_framework",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "config.server.middleware.canonical_address",
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "config.server.middleware.straight_to_mcp",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "accounts.middleware.submissions.SubmitOnceMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "accounts.middleware.signing_in.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "planning.views.history.offers.offer_undo",
    "accounts.middleware.stamps.confirm_saves",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "accounts.web.navigation",
                "planning.views.shared.navigation",
            ],
            "builtins": [
                "django.templatetags.static",
                "accounts.templatetags.pages",
                "planning.templatetags.planning",
                "planning.templatetags.proof",
            ],
        },
    },
]
FORM_RENDERER = "accounts.forms.Renderer"

# Served from where they lie, so that there is no build step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

ROOT_URLCONF = "config.urls"
AUTH_USER_MODEL = "accounts.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
MEDIA_ROOT = DATA_DIR / "media"

LOGIN_URL = "signin"
SESSION_ENGINE = "accounts.sessions"
SESSION_COOKIE_AGE = 30 * 24 * 60 * 60
SESSION_COOKIE_NAME = "driftline_session"
CSRF_COOKIE_NAME = "driftline_csrf"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "planning.authentication.RunKeyAuthentication",  # first, as its prefix is the longer
        "accounts.authentication.AgentKeyAuthentication",
        "oauthdoor.authentication.TokenAuthentication",
    ],
    "DEFAULT_SCHEMA_CLASS": "planning.api.schema.OperationSchema",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Driftline",
    "DESCRIPTION": "The services behind the MCP tools, with the same keys, scopes and limits.",
    "VERSION": VERSION,
    "SERVERS": [{"url": BASE_URL}],
    "GET_LIB_DOC_EXCLUDES": "planning.api.schema.base_classes",
    "SORT_OPERATIONS": False,
    # Choices stay inline, beside their fields.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "APPEND_COMPONENTS": {
        "securitySchemes": {
            "apiKey": {"type": "apiKey", "in": "header", "name": "x-api-key"},
            "bearer": {"type": "http", "scheme": "bearer"},
        }
    },
}


# Monitoring

METRICS_TOKEN: str = env.ENVIRON.get("METRICS_TOKEN", "").strip()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"class": "config.monitoring.logs.RedactingFormatter"}},
    "handlers": {
        "console": {"class": "config.monitoring.logs.GatheringHandler", "formatter": "plain"}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "driftline.requests": {"level": environment.log_level("REQUEST_LOG_LEVEL")},
        # A 4xx is the caller's business.
        "django.request": {"level": "ERROR"},
    },
}


# What lower apps need from higher ones; see accounts/hooks.py and accounts/visibility.py

VISIBLE_PROJECTS_FUNCTION = "planning.services.projects.visibility.visible_project_ids"
PROJECT_AUDIENCE_FUNCTION = "planning.services.projects.visibility.project_audience"
PROJECT_CHOICES_FUNCTION = "planning.services.projects.projects.project_choices"
PAGE_HINTS = "planning.views.hints.HINTS"
CLIENT_RECIPES_FUNCTION = "client.recipes.recipes"
SET_AGENT_PROJECTS_FUNCTION = "planning.services.projects.projects.set_agent_projects"
LAST_ANSWER_TIME_FUNCTION = "planning.services.work.notices.last_answer_time"
MAIL_CONTENTS_FUNCTIONS = {
    "notices": "planning.services.work.mails.notices.contents_of",
    "digest": "planning.services.work.mails.digests.contents_of",
}
MEMBER_LEFT_FUNCTIONS = [
    "oauthdoor.services.tokens.revoke_all",
    "planning.services.tasks.tasks.release_member",
]


# Database

# A write that does not get its turn within this time is told to try again.
WRITE_WAIT_SECONDS: int = environment.number("WRITE_WAIT_SECONDS", 20, least=1)

database: dict[str, Any]
if DATABASE_URL:
    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgres://. Leave it unset to use SQLite in DATA_DIR."
        )
    database = env.db_url_config(DATABASE_URL) | {"CONN_HEALTH_CHECKS": True}
    # With any threshold, accounts/lib/prepared has PostgreSQL keep its statements' plans.
    threshold = 5 if env.bool("DATABASE_PREPARED_STATEMENTS", True) else None
    defaults = {"connect_timeout": 5, "prepare_threshold": threshold}
    # A pooler in transaction mode keeps neither statements nor cursors.
    database["DISABLE_SERVER_SIDE_CURSORS"] = threshold is None
    database["OPTIONS"] = defaults | database.get("OPTIONS", {})
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "driftline.sqlite3",
        "OPTIONS": {
            # A deferred transaction that starts to write fails at once if another is writing.
            "transaction_mode": "IMMEDIATE",
            "timeout": WRITE_WAIT_SECONDS,
            # Each thread has caches of its own, and the usual sizes would add up to 20 MB.
            "cached_statements": 32,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-512"
            ),
        },
    }

DATABASES = {"default": database | {"CONN_MAX_AGE": None}}

# A web thread keeps one database connection; a worker thread holds one during a task.
WEB_THREADS: int = environment.number("WEB_THREADS", 8, least=1)
WORKER_THREADS: int = environment.number("WORKER_THREADS", 40, least=1)


# Rate limits

RATE_LIMIT = environment.rate("RATE_LIMIT", "100/m")
MAIL_RATE_PER_ADDRESS = environment.rate("MAIL_RATE_PER_ADDRESS", "5/10m")
MAIL_RATE_PER_CLIENT = environment.rate("MAIL_RATE_PER_CLIENT", "30/10m")

CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    },
}

if REDIS_URL:
    CACHES["counters"] = {"BACKEND": "accounts.lib.counters.SharedCounters"}
    RATELIMIT_USE_CACHE = "counters"


# Work

# How long a task waits after its first failure.
RETRY_SECONDS = environment.number("RETRY_SECONDS", 30)


# Accounts and mail

ONLY_ADMINS_ADMIT: bool = env.bool("ONLY_ADMINS_ADMIT", False)

EMAIL_URL: str = env.str("EMAIL_URL", "")
EMAIL_BACKEND = "accounts.lib.consolemail.EmailBackend"
if EMAIL_URL:
    vars().update(environment.smtp_settings(EMAIL_URL))

EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL: str = env.str("EMAIL_FROM", "") or environment.default_sender(BASE_URL)


# Deploying; see docs/deploying.md

STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "planning.storage.folder.FolderStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

S3_BUCKET: str = env.str("S3_BUCKET", "")
if S3_BUCKET:
    STORAGES["default"] = {
        "BACKEND": "planning.storage.bucket.BucketStorage",
        "OPTIONS": environment.bucket_options(S3_BUCKET),
    }

# Not on loopback, where it would force HTTPS on every other port of localhost.
SECURE_HSTS_SECONDS: int = (
    environment.number("HSTS_SECONDS", 365 * 24 * 60 * 60) if IS_PUBLIC else 0
)

SILENCED_SYSTEM_CHECKS = [
    # HSTS for subdomains, and preloading, which needs it: those hosts are not ours to bind.
    "security.W005",
    "security.W021",
    # SECURE_SSL_REDIRECT could never act, as canonical_address gives every request the scheme of
    # BASE_URL. The proxy redirects.
    "security.W008",
    # Replay of refresh tokens: none is ever issued.
    "oauth2_provider.W007",
    # Plain HTTP callbacks: oauthdoor.clients takes them on loopback only, for native clients.
    "oauth2_provider.W008",
]


# The OAuth door

OAUTH_MATCH_CODE: bool = env.bool("OAUTH_MATCH_CODE", True)
OAUTH_EXPIRES_IN: int = environment.number("OAUTH_EXPIRES_IN", 0)
OAUTH_CLIENT_DOCUMENTS: bool = env.bool("OAUTH_CLIENT_DOCUMENTS", True)

# Our foreign keys to these models need them named, although they are the defaults.
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "oauth2_provider.AccessToken"
OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"

OAUTH2_PROVIDER = {
    "OAUTH2_SERVER_CLASS": "oauthdoor.provider.Server",
    "OAUTH2_VALIDATOR_CLASS": "oauthdoor.provider.Validator",
    "ACCESS_TOKEN_GENERATOR": "oauthdoor.provider.new_token",
    "SCOPES": {"mcp": "Act as you in one organization"},
    "OIDC_ISS_ENDPOINT": BASE_URL,
    "DCR_ENABLED": True,
    # This only advertises them. oauthdoor/documents.py fetches them, and stores nothing.
    "CIMD_ENABLED": OAUTH_CLIENT_DOCUMENTS,
    "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code"],
    "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": [
        "none",
        "client_secret_post",
        "client_secret_basic",
    ],
    "OAUTH2_PROTECTED_RESOURCE_IDENTIFIER": f"{BASE_URL}/mcp",
    "OAUTH2_PROTECTED_RESOURCE_AUTHORIZATION_SERVERS": [BASE_URL],
    "OAUTH2_PROTECTED_RESOURCE_NAME": "Driftline",
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
