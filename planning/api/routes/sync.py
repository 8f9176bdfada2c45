from planning.api.routing import route, tagged
from planning.api.shapes import sync as shapes
from planning.operations import sync

SYNC = "projects/<projectSlug>/sync"

ROUTES = tagged(
    "Repository",
    route(f"GET {SYNC}", sync.get_sync_state, shapes.SyncState, "See which files are synced"),
    route(
        f"POST {SYNC}",
        sync.sync_repository,
        shapes.SyncReport,
        "Bring in a repository's specs and task lists",
        "Send the files whose digests differ from the state's. It needs the scopes to view and "
        "edit both initiatives and tasks.",
        has_many_writes=True,
    ),
)
