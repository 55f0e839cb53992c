"""The connection between a tool and the gateway."""

import socket


def loopback_pair() -> tuple[socket.socket, socket.socket]:
    """Two connected TCP sockets. Clients set TCP options, which a unix socket pair would refuse."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as theirs:
        listener.settimeout(5)
        theirs.settimeout(5)
        theirs.connect(listener.getsockname())
        # Another process could connect in the moment that the port is open.
        while (accepted := listener.accept())[1] != theirs.getsockname():
            accepted[0].close()
        ours = accepted[0]
        for end in (ours, theirs):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            end.setblocking(True)
        return ours, theirs.dup()
