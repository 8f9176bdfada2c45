"""Markup that must never run or restyle a page."""

HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    '<a href="javascript:alert(1)">x</a>',
    '<a href=" JaVa\tScript:alert(1)">x</a>',
    '<a href="\x01data:text/html,x">x</a>',
    "[x](javascript:alert(1))",
    '<svg onload="alert(1)"><iframe src="/"></iframe>',
    '<p style="position:fixed" id="live" hx-post="/signout" onclick="alert(1)">x</p>',
    '<form action="/signout"><button>x</button></form>',
    '<img alt="<script>alert(1)</script>" src="https://example.com/x.png">',
    '"><b onmouseover=alert(1)>',
]
