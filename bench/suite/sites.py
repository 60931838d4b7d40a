"""The manuals that are crawled, each mounted many times to make a large site."""

from dataclasses import dataclass
from pathlib import Path

from .tools import Failure


@dataclass(frozen=True)
class Site:
    name: str
    package: str
    folder: Path
    # Enough to keep the fastest crawler busy for some seconds.
    copies: int

    def pages(self) -> list[Path]:
        pages = list(self.folder.rglob("*.html"))
        if not pages:
            raise Failure(f"{self.folder} has no pages; install Debian's {self.package}")
        return pages

    def mount(self, root: Path, copies: int) -> str:
        """Puts the manual under `/0/`, `/1/` and so on, and returns the path of a page that links to each."""
        for copy in range(copies):
            if not (root / str(copy)).exists():
                (root / str(copy)).symlink_to(self.folder)
        links = "".join(f'<a href="/{copy}/index.html">{copy}</a>' for copy in range(copies))
        start = f"start-{copies}.html"
        (root / start).write_text(f"<!doctype html><title>Start</title>{links}")
        return f"/{start}"


SITES = {
    site.name: site
    for site in [
        Site("small", "postgresql-doc-15", Path("/usr/share/doc/postgresql-doc-15/html"), copies=40),
        Site("large", "python3.11-doc", Path("/usr/share/doc/python3.11/html"), copies=16),
        Site("medium", "python-django-doc", Path("/usr/share/doc/python-django-doc/html"), copies=24),
    ]
}
# The third is left out of everyday runs, so that it shows the speed on a site that nothing was tuned to.
USUAL_SITES = [SITES["small"], SITES["large"]]
