"""A study as the service delivers it."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shadowcat.adaptive.live.fingerprint import design_digests
from shadowcat.adaptive.session import Session
from shadowcat.errors import ShadowcatError, refuse
from shadowcat.io.stored.sessions import session_from_json, session_to_json
from shadowcat.studies.settings.reader import read_study, unused_keys

# An XML NCName, which the binding asks of every identifier.
_FIRST = (
    "A-Z_a-z\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u200c\u200d\u2070-\u218f"
    "\u2c00-\u2fef\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff"
)
NCNAME = re.compile(f"[{_FIRST}][{_FIRST}.0-9\xb7\u0300-\u036f\u203f\u2040-]*")
SOLVE_SECONDS = 2.0  # after which a live test takes the best valid shadow test so far
MOST_IDS_SHOWN = 20
_SIMULATION_ONLY = [
    "examinees",
    "thetas",
    "responses",
    "lowest_code",
    "carried",
    "population",
    "groups",
    "workers",
    "update_interval",
    "batch_size",
    "scheduler",
    "keep_shadow_tests",
    "out",
    "overwrite",
    "resume",
    "no_report",
]


class Served:
    """The study file at `path`, read as `simulate` reads it. Its name is the file's, without `.toml`.

    Withdrawn items are excluded test by test, and are no part of `design`. So tests that began before an
    item was withdrawn still belong to the same design.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.study: Any = read_study("simulate", path, out=Path())
        live = {"withdrawn": (), "time_limit": min(self.study.time_limit or SOLVE_SECONDS, SOLVE_SECONDS)}
        self.design = self.study.model_copy(update=live).read_design()
        self.withdrawn: list[str] = self.study.listed(self.design.pool)["withdrawn"]
        self.is_withdrawn = self.design.pool.mask(self.withdrawn)
        # A valid test must be left without them. Panels that hold one are passed over.
        if self.withdrawn and self.design.panels is None:
            self.study.read_design()
        elif self.withdrawn:
            Session(self.design, excluded=self.withdrawn)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(design_digests(self.design).items())).encode()).hexdigest()[:32]

    def warm_up(self) -> None:
        """Give a few items, so that no examinee waits for what is compiled or worked out on first use."""
        blank, control = self.design.blank_exposure, self.design.exposure
        if control is not None and control.method == "price":  # the real prices are in the database
            blank = replace(blank, prices=np.zeros_like(blank.given))
        with suppress(ShadowcatError):  # a solve that runs out of time here is no reason not to serve
            session = Session(self.design, seed=0, exposure=blank)
            while not session.finished and len(session.items) < 3:
                session.record(len(session.items) % 2, session.next_item(), seconds=1)
                session = session_from_json(session_to_json(session), self.design)  # as at every request
            session.end()

    def notices(self) -> list[str]:
        """What whoever starts the service should know."""
        given = self.study.model_fields_set - {"out"}
        unused = [*unused_keys("simulate", self.path), *(key for key in _SIMULATION_ONLY if key in given)]
        notices = [f"Not used by serve, from {self.path}: {', '.join(unused)}"] if unused else []
        if odd := [item for item in self.design.pool.ids if not NCNAME.fullmatch(item)]:
            more = f" and {len(odd) - MOST_IDS_SHOWN} more" * (len(odd) > MOST_IDS_SHOWN)
            notices.append(
                f"warning: a strict platform refuses these item IDs of {self.name}, which are not XML names "
                f"(no leading digit, colon or space): {', '.join(odd[:MOST_IDS_SHOWN])}{more}"
            )
        return notices


def read_served(paths: Sequence[Path]) -> dict[str, Served]:
    names = [path.stem for path in paths]
    refuse(f"two study files are named {name}" for name in dict.fromkeys(names) if names.count(name) > 1)
    return {path.stem: Served(path) for path in paths}
