import subprocess
import sys

from accounts.ids import IDS_AT_ONCE, as_public_id, new_public_id

FORKING = """
import os
from accounts.ids import new_public_id
new_public_id()
child = os.fork()
os.write(1, f"{new_public_id()} ".encode())
child and os.wait()
"""


def test_ids_are_well_formed_and_distinct():
    ids = [new_public_id() for _ in range(3 * IDS_AT_ONCE)]
    assert [as_public_id(each) for each in ids] == ids
    assert len(set(ids)) == len(ids)


def test_a_forked_worker_has_ids_of_its_own():
    printed = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, check=True)
    assert len(set(printed.stdout.split())) == 2
