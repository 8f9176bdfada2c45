"""Caddy on loopback, with the Caddyfile in deploy/ and a certificate authority of its own."""

import os
import re
import socket
import ssl
import subprocess

from tests.support.installation import ROOT
from tests.support.services import Service, free_port, wait_until


def caddy_version():
    said = subprocess.check_output(["caddy", "version"], text=True)
    return tuple(map(int, re.findall(r"\d+", said)[:3]))


class Proxy(Service):
    def __init__(self):
        super().__init__()
        self.url = f"https://localhost:{self.port}"
        self.plain_port, self.upstream_port = free_port(), free_port()
        self.authority = self.folder / "caddy/pki/authorities/local/root.crt"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        options = [
            "admin off",
            "default_bind 127.0.0.1",
            "local_certs",
            "skip_install_trust",
            f"http_port {self.plain_port}",
            f"https_port {self.port}",
        ]
        environment = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(self.folder))
        environment |= {
            "PATH": os.environ["PATH"],
            "BASE_URL": self.url,
            "UPSTREAM": f"127.0.0.1:{self.upstream_port}",
            "CADDY_OPTIONS": "\n".join(options),
        }

        self.launch("caddy", "run", "--config", ROOT / "deploy/Caddyfile", env=environment)
        wait_until(self.shakes_hands, "Caddy", ignoring=OSError)

    def shakes_hands(self):
        assert self.process.poll() is None, self.log
        context = ssl.create_default_context(cafile=self.authority)

        with (
            socket.create_connection(("127.0.0.1", self.port)) as plain,
            context.wrap_socket(plain, server_hostname="localhost") as secured,
        ):
            return secured.version()
