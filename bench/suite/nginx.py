"""Serves a folder on loopback, with one nginx worker and keep-alive."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .tools import Failure

CONFIG = """
daemon off;
worker_processes 1;
pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    types {{ text/html html; }}
    charset utf-8;
    access_log off;
    log_not_found off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 100000000;
    # The built-in places for these need root.
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; root site; }}
}}
"""


@contextmanager
def serve() -> Iterator[tuple[Path, str]]:
    """Gives an empty folder, and the URL at which it is served."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # root's worker runs as nobody
        (folder / "site").mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (folder / "nginx.conf").write_text(CONFIG.format(port=port))
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
            try:
                # nginx writes its pid once it is listening.
                while not (folder / "nginx.pid").exists():
                    if server.poll() is not None:
                        raise Failure("nginx didn't start")
                    time.sleep(0.01)
                yield folder / "site", f"http://127.0.0.1:{port}"
            finally:
                server.terminate()
