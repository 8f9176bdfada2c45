from accounts import fields
from accounts.serializers import Arguments


class OneProject(Arguments):
    project_slug = fields.Reference()
