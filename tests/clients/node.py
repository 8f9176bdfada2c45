import subprocess
from pathlib import Path

from tests.support.needs import need

HERE = Path(__file__).parent
NODE = HERE / "node_modules/node/bin/node"


def node_command(*arguments):
    need(NODE.exists(), "the TypeScript clients (run `make clients`)")
    return [NODE, *map(str, arguments)]


def run_node(*arguments):
    command = node_command(*arguments)
    return subprocess.run(command, cwd=HERE, capture_output=True, text=True, timeout=180)
