import logging
import re

# The paths that carry a secret, and the two kinds of credential.
SECRET = re.compile(r"(/link/|/consent/|/media/|/uploads/|\bd?rift_)[\w.-]{16,}")


class RedactingFormatter(logging.Formatter):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return SECRET.sub(r"\1…", super().format(record))
