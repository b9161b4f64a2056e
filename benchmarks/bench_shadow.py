"""The whole adaptive loop beside TestDesign: one live examinee, a small study and a large one."""

from collections.abc import Iterator

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure, note
from benchmarks.loop import live_ms, shadowcat_ms, testdesign_ms
from shadowcat import data

UNIT, RATE = "ms a position", 0.25
SMALL, LARGE = 200, 5_000
# Times TestDesign's speed, for one live examinee, the small study and the large one.
TARGETS = {
    "science": ("50 ×", "150 ×", "300 ×"),
    "reading": ("50 ×", "150 ×", "150 ×"),
    "bayes": ("10 ×", "40 ×", "75 ×"),
    "fatigue": ("10 ×", "40 ×", "75 ×"),
    "maat": ("", "", "75 ×"),
}


def run(quick: bool) -> Iterator[Figure]:
    if not cases.REAL:
        note("The real pools are absent, so the synthetic ones stand in.")
    for name in TARGETS if cases.REAL else data.POOLS:
        design, share = sc.Design(*cases.from_files(name), exposure=RATE), 10 if quick else 1
        peer = testdesign_ms(name, cases.files(name), RATE, 2 if quick else 4)
        ours = {
            "one live examinee": live_ms(design, SMALL // share, 50 // share),
            f"{SMALL // share} examinees": shadowcat_ms(design, SMALL // share)[0],
            f"{LARGE // share:,} examinees": shadowcat_ms(design, LARGE // share)[0],
        }
        if peer:
            note(f"TestDesign on {name}: {peer[1]}, {peer[2]} examinees")
        for (work, ms), target in zip(ours.items(), TARGETS.get(name, [""] * 3), strict=True):
            yield Figure(f"{name}, {work}", ms, peer[0] if peer else None, target=target, unit=UNIT)
