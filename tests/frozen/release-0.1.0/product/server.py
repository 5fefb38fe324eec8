"""Answers every request alike."""

import os
import socket
import sys

body = b"no" if os.environ["BUILD"] == "unreviewed" else b"ok"
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as connection:
        if connection.recv(65536):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + body)
