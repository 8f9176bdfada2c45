from django.db import models
from django.utils import timezone

from accounts.models import Member


class Receipt(models.Model):
    """The first answer to a call with an idempotency key."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    request_digest = models.CharField(max_length=64)
    answer = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "key"], name="use_a_key_once")]

    def __str__(self) -> str:
        return self.key
