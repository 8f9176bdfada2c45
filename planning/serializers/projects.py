from accounts import fields
from accounts.limits import URL_LENGTH
from accounts.serializers import Arguments


class OneProject(Arguments):
    project_slug = fields.Reference()


class NewProject(Arguments):
    name = fields.Text()
    prefix = fields.Reference(required=False, help_text="Of task keys; default: the initials")
    description = fields.RichText(required=False)
    repository_url = fields.Reference(required=False, max_length=URL_LENGTH)
