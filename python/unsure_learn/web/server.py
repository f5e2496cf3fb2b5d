"""Listening for the pages of a project."""

import ipaddress
import socket
from contextlib import suppress

import uvicorn

from unsure_learn.project import Project
from unsure_learn.web.app import create_app


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ValueError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port "
            "or --host."
        ) from None
    # Inherited by each connection; without it a reply waits 40 ms between its head and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_private(listener: socket.socket) -> bool:
    """Whether only this machine can connect."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def serve(project: Project, listener: socket.socket) -> None:
    """Serve until interrupted."""
    config = uvicorn.Config(
        create_app(project),
        log_level="warning",
        access_log=False,  # a path holds its link's token
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
