"""The slow property tests try other examples on each database, so CI tries twice as many."""

import os

from hypothesis import seed

SEED = 2 if os.environ.get("DATABASE_URL") else 1

seeded_by_database = seed(SEED)
