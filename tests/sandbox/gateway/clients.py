"""Tool bodies that the gateway's tests share."""

URLLIB = """
    import json, urllib.request
    def send(method, path, data=None, headers={}):
        request = urllib.request.Request(url + path, data, headers, method=method)
        return urllib.request.urlopen(request, timeout=30).read().decode()
"""

# http.client sends a path and a Host header exactly as it is given them.
EXACT = """
    import http.client
    def send(method, path, headers={}):
        connection = http.client.HTTPSConnection(url.removeprefix("https://"))
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
"""

RAW = """
    import socket, ssl
    def send(data, tls=False):
        name, port = url.removeprefix("https://").split(":")
        sock = socket.create_connection((name, int(port)))
        if tls:
            sock = ssl.create_default_context().wrap_socket(sock, server_hostname=name)
        sock.sendall(data)
        return sock.recv(4096).decode()
"""


def using(client, *lines):
    return client + "".join(f"    {line}\n" for line in lines)
