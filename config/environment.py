"""Helpers that settings.py uses to read and validate environment variables."""

import argparse
import ipaddress
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from accounts.lib.rates import RATE_HELP, is_rate
from client.addresses import is_loopback

SERVED_URL_VARIABLE = "DRIFTLINE_SERVED_URL"
SERVED_URL_FILE = "served-url"
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
EVERY_INTERFACE = ("0.0.0.0", "::")


def add_address_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default=DEFAULT_HOST, help="address to listen on")
    parser.add_argument("--port", default=DEFAULT_PORT, type=port_number, help="port to listen on")


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def served_url(host: str, port: int) -> str:
    return "http://" + host_and_port(DEFAULT_HOST if host in EVERY_INTERFACE else host, port)


def default_data_dir(code_dir: Path) -> Path:
    is_checkout = (code_dir / "manage.py").exists()
    return code_dir / "data" if is_checkout else platformdirs.user_data_path("driftline")


def default_base_url(data_dir: Path) -> str:
    """Return the address being served or, for other commands, the one that was served last."""
    if url := os.environ.get(SERVED_URL_VARIABLE):
        return url

    with suppress(FileNotFoundError):
        return (data_dir / SERVED_URL_FILE).read_text()

    return served_url(DEFAULT_HOST, DEFAULT_PORT)


def as_origin(url: str, setting: str) -> str:
    """Normalize a URL as browsers do in `Origin`: lower case, no default port, no path."""
    problem = ImproperlyConfigured(
        f"{setting} must be a scheme and a host with no path, "
        f"such as https://driftline.example.com, not {url!r}."
    )
    try:
        parts = urlsplit(url.strip().lower())
        port = parts.port
    except ValueError:
        raise problem from None

    has_extras = parts.path.strip("/") or parts.query or parts.fragment or parts.username
    if parts.scheme not in ("http", "https") or not parts.hostname or has_extras:
        raise problem

    is_default_port = (parts.scheme, port) in (("http", 80), ("https", 443))
    host = parts.netloc.rpartition(":")[0] if is_default_port else parts.netloc
    return f"{parts.scheme}://{host}"


def own_origins(base_url: str) -> list[str]:
    """Return the origins that count as this server's. On loopback, that includes its aliases."""
    if not is_loopback(base_url):
        return [base_url]

    parts = urlsplit(base_url)
    port = f":{parts.port}" if parts.port else ""
    aliases = [f"{parts.scheme}://{host}{port}" for host in ("localhost", "127.0.0.1", "[::1]")]
    return list(dict.fromkeys([base_url, *aliases]))


def as_networks(text: str, setting: str) -> list[str]:
    try:
        parts = filter(None, map(str.strip, text.split(",")))
        return [str(ipaddress.ip_network(part, strict=False)) for part in parts]
    except ValueError as error:
        raise ImproperlyConfigured(f"{setting} takes comma-separated CIDRs: {error}.") from None


def rate(setting: str, default: str) -> str:
    value = os.environ.get(setting) or default
    if not is_rate(value):
        raise ImproperlyConfigured(f"{setting} is {value!r}. {RATE_HELP}")
    return value


def number(setting: str, default: int, *, least: int = 0) -> int:
    value = os.environ.get(setting, "").strip() or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{setting} must be a whole number from {least}, not {value!r}.")
    return int(value)


def log_level(setting: str) -> str:
    level = (os.environ.get(setting) or "info").upper()
    if level not in ("DEBUG", "INFO", "WARNING"):
        raise ImproperlyConfigured(f"{setting} must be debug, info or warning, not {level!r}.")
    return level


def smtp_settings(url: str) -> dict[str, Any]:
    # django-environ takes smtps:// for STARTTLS. Everywhere else it means TLS from the first byte.
    url = re.sub("^smtps://", "smtp+ssl://", url)

    if not url.startswith(("smtp://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured(
            "EMAIL_URL must start with smtp://, smtp+tls:// (STARTTLS), smtps:// or smtp+ssl://."
        )

    found: dict[str, Any] = environ.Env.email_url_config(url)
    usual_port = 465 if found.get("EMAIL_USE_SSL") else 587 if found.get("EMAIL_USE_TLS") else 25
    return found | {"EMAIL_PORT": found["EMAIL_PORT"] or usual_port}


def bucket_options(bucket: str) -> dict[str, str]:
    """Build the django-storages options. Unset ones are omitted, so that boto3's defaults apply."""
    if not re.fullmatch(r"[\w.-]+", bucket):
        raise ImproperlyConfigured(f"S3_BUCKET must be a bucket's name alone, not {bucket!r}.")

    options = {
        "bucket_name": bucket,
        "location": os.environ.get("S3_PREFIX", "").strip("/"),
        "endpoint_url": os.environ.get("S3_ENDPOINT_URL", ""),
        "region_name": os.environ.get("S3_REGION", ""),
        "access_key": os.environ.get("S3_ACCESS_KEY_ID", ""),
        "secret_key": os.environ.get("S3_SECRET_ACCESS_KEY", ""),
    }

    if options["endpoint_url"] and not options["endpoint_url"].startswith(("http://", "https://")):
        raise ImproperlyConfigured("S3_ENDPOINT_URL must start with https:// or http://.")
    if bool(options["access_key"]) != bool(options["secret_key"]):
        raise ImproperlyConfigured("S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY go together.")

    return {name: value for name, value in options.items() if value}


def default_sender(base_url: str) -> str:
    host = urlsplit(base_url).hostname or ""
    return (
        f"Driftline <driftline@{host if host[-1].isalpha() and ':' not in host else 'localhost'}>"
    )


def read_or_create_secret_key(data_dir: Path) -> str:
    path = data_dir / "secret-key"

    if not path.exists():
        # Write a temporary file (mode 600) and link it into place, so that two first starts at once
        # read the same complete key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)

    return path.read_text().strip()


def refuse_unsafe_settings(*, base_url: str, debug: bool, secret_key: str) -> None:
    if is_loopback(base_url):
        return

    if debug:
        raise ImproperlyConfigured(f"DEBUG must be off, since BASE_URL ({base_url}) is public.")

    if len(secret_key) < 50 or len(set(secret_key)) < 5 or "insecure" in secret_key:
        raise ImproperlyConfigured(
            f"SECRET_KEY is too weak for a public BASE_URL ({base_url}). Use 50 or more random "
            "characters: python3 -c 'import secrets; print(secrets.token_urlsafe(48))'"
        )
