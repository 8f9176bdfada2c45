from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]


def canonical_address(get_response: View) -> View:
    """Make every request look addressed to BASE_URL, so that no library trusts `Host`."""
    address = urlsplit(settings.BASE_URL)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        request.META["HTTP_HOST"] = address.netloc
        request.META["DRIFTLINE_SCHEME"] = address.scheme
        return get_response(request)

    return middleware
