"""Serves a folder on loopback, with one nginx worker and keep-alive."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .servers import free_port
from .tools import Failure, output

CERTIFICATE = "certificate.pem"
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
    server {{ {listen} root site; {directives} }}
}}
"""


def certify(folder: Path) -> str:
    """Writes a certificate for 127.0.0.1, and returns the directives that use it."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(folder / "key.pem")]
    claims = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    output("openssl", "req", "-x509", *key, *claims, "-out", folder / "site" / CERTIFICATE)
    return f"ssl_certificate site/{CERTIFICATE}; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;"


@contextmanager
def serve(directives: str = "", more_addresses: Sequence[str] = (), tls: bool = False) -> Iterator[tuple[Path, str]]:
    """Gives a folder, and the URL at which it is served. It is empty but for `CERTIFICATE`, with `tls`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # root's worker runs as nobody
        (folder / "site").mkdir()
        port = free_port()
        scheme, options = ("https", " ssl http2") if tls else ("http", "")
        listen = "".join(f"listen {address}:{port}{options};\n" for address in ["127.0.0.1", *more_addresses])
        if tls:
            directives += certify(folder)
        (folder / "nginx.conf").write_text(CONFIG.format(listen=listen, directives=directives))
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
            try:
                # nginx writes its pid once it is listening.
                while not (folder / "nginx.pid").exists():
                    if server.poll() is not None:
                        raise Failure("nginx didn't start")
                    time.sleep(0.01)
                yield folder / "site", f"{scheme}://127.0.0.1:{port}"
            finally:
                server.terminate()
