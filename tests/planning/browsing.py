"""Reading pages and their forms through Django's test client."""

import html
import re

BOARD = "/projects/mission-control/"


def text_of(response):
    return html.unescape(response.content.decode())


def opened(client, url):
    """A form's fields as the browser would post them back."""
    return fields_of(client.get(url))


def fields_of(response):
    values = {field.name: field.value() for field in response.context["form"]}
    return {name: re.sub("\r?\n", "\r\n", value or "") for name, value in values.items()}
