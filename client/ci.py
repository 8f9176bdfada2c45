"""What a CI system says about the repository, and about the event that started a workflow."""

import json
import os
from pathlib import Path


def default_branch() -> str:
    if name := os.environ.get("CI_DEFAULT_BRANCH"):
        return name

    return from_event("repository", "default_branch")


def from_event(*keys: str) -> str:
    """Return a value of the event that started a workflow of Actions, or "" if it has none."""
    try:
        value = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        for key in keys:
            value = value[key]
        return str(value or "")
    except (OSError, ValueError, KeyError, TypeError):
        return ""
