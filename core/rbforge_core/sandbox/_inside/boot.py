"""Where a new interpreter starts: as the fork server, or as a single child on pipes."""

import marshal
import os
import sys

from .wire import Setup


def main() -> None:
    # The host put this package's parent there only so that it could be imported.
    sys.path.pop()
    setup, scratch = Setup(*marshal.loads(bytes.fromhex(sys.argv[1]))), sys.argv[2:]
    del sys.argv[1:]
    if scratch:
        from .child import live_on_pipes

        live_on_pipes(setup, scratch[0])
    else:
        from .server import Server

        Server(setup).run()
    os._exit(0)
