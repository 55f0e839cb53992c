"""Where a new interpreter starts: as the fork server, or as a single child on pipes."""

import marshal
import os
import sys

from .wire import ServerSetup


def main() -> None:
    # The host put this package's parent there only so that it could be imported.
    sys.path.pop()
    setup, scratch = ServerSetup(*marshal.loads(bytes.fromhex(sys.argv[1]))), sys.argv[2:]
    del sys.argv[1:]
    if scratch:
        from .child import run_on_pipes

        run_on_pipes(setup, scratch[0])
    else:
        from .server import ForkServer

        ForkServer(setup).run()
    os._exit(0)
