"""A private S3 server on loopback: SeaweedFS."""

import io
import json
import secrets
import signal

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.services import Service, free_port, wait_until

BUCKET = "driftline"
NOT_READY = (BotoCoreError, ClientError)


class S3Server(Service):
    def __init__(self):
        super().__init__()
        self.settings = {
            "S3_BUCKET": BUCKET,
            "S3_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "S3_REGION": "us-east-1",
            "S3_ACCESS_KEY_ID": "driftline",
            "S3_SECRET_ACCESS_KEY": secrets.token_hex(20),
        }
        self.client = boto3.client(
            "s3",
            endpoint_url=self.settings["S3_ENDPOINT_URL"],
            region_name=self.settings["S3_REGION"],
            aws_access_key_id=self.settings["S3_ACCESS_KEY_ID"],
            aws_secret_access_key=self.settings["S3_SECRET_ACCESS_KEY"],
            config=Config(retries={"total_max_attempts": 1}),
        )

    def start(self):
        credential = {
            "accessKey": self.settings["S3_ACCESS_KEY_ID"],
            "secretKey": self.settings["S3_SECRET_ACCESS_KEY"],
        }
        identity = {"name": "driftline", "credentials": [credential], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

        options = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "200MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        for part in ("master", "volume", "filer", "s3"):
            options[f"{part}.port"] = self.port if part == "s3" else free_port()
            options[f"{part}.port.grpc"] = free_port()

        self.launch("weed", "server", *(f"-{name}={value}" for name, value in options.items()))
        wait_until(lambda: self.client.create_bucket(Bucket=BUCKET), "S3", ignoring=NOT_READY)
        wait_until(self.takes_a_file, "a volume", ignoring=NOT_READY)

    def stop(self, how=signal.SIGKILL):
        """Asked politely, it lingers for its peers."""
        super().stop(how)

    def takes_a_file(self):
        """One in parts, for which a new server is ready some seconds later than for others."""
        self.client.upload_fileobj(io.BytesIO(bytes(9 * 2**20)), BUCKET, "probe")
        return self.client.head_object(Bucket=BUCKET, Key="probe")

    def keys(self, prefix):
        listing = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/")
        return [entry["Key"] for entry in listing.get("Contents", [])]
