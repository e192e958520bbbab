"""A channel to a server, or to one started for this process."""

import atexit
import functools
import ipaddress
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import grpc

from .api import Error

File = str | os.PathLike[str] | None


@functools.cache
def private_server() -> str:
    """Starts somkit-server on the usual store, and returns its address. It ends with this process."""
    program = shutil.which("somkit-server")
    if program is None:
        raise Error(
            "somkit-server is not on the PATH; install it, or give a server's address",
            "UNAVAILABLE",
        )
    folder = tempfile.TemporaryDirectory(prefix="somkit-")
    address = f"unix:{folder.name}/socket"
    # Settings meant for a shared server, such as ports and tokens, must not reach this one.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SOMKIT_") or name in ("SOMKIT_HOME", "SOMKIT_LAUNCHER")
    }
    log = Path(folder.name, "log")
    with log.open("w") as errors:
        # In a session of its own, so that Ctrl-C cancels a job and leaves the server.
        server = subprocess.Popen(
            [program, "--private", "--listen", address],
            stdin=subprocess.PIPE,
            stderr=errors,
            env=environment,
            start_new_session=True,
        )
    atexit.register(folder.cleanup)
    atexit.register(server.wait)
    atexit.register(server.terminate)
    while "listening" not in log.read_text():
        try:
            server.wait(0.003)
        except subprocess.TimeoutExpired:
            continue
        raise Error(f"somkit-server did not start: {log.read_text()}", "UNAVAILABLE")
    return address


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")


def connect(
    address: str,
    authority: File,
    certificate: File,
    key: File,
    server_name: str | None,
    tls: bool | None,
) -> grpc.Channel:
    local = _is_local(address)
    options: list[tuple[str, int | str]] = [
        ("grpc.max_receive_message_length", 256 << 20),
        ("grpc.keepalive_time_ms", 30_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.max_reconnect_backoff_ms", 2000),
        ("grpc.enable_http_proxy", int(not local)),
    ]
    if tls is False or (tls is None and local and not authority and not certificate):
        return grpc.insecure_channel(address, options)
    if server_name:
        options.append(("grpc.ssl_target_name_override", server_name))
    files = [Path(file).read_bytes() if file else None for file in (authority, key, certificate)]
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), options)
