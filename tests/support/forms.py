def submit(client, url, headers=None, **fields):
    """Post a page's form as a browser would, with an httpx2 client."""
    client.get(url)
    fields["csrfmiddlewaretoken"] = client.cookies["driftline_csrf"]
    return client.post(url, data=fields, headers=headers)
