"""The figures of docs/speed.md. PHOTOS holds <label>/*.jpg of maize. It needs `pip install nncf`.

python -m benchmarks.speed compare PHOTOS
python -m benchmarks.speed recall PHOTOS --load light
python -m benchmarks.speed video PHOTOS
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.speed import card, live
from benchmarks.speed.frames import DISEASED_SHARES, SIZES, Frames
from benchmarks.speed.peers import peers
from benchmarks.speed.recall import compare as compare_recall

app = typer.Typer()
FIRST_SEED = 1000
"""Thresholds were chosen on frames with lower seeds."""


@app.command()
def compare(photos: Path, size: list[str] | None = None, count: int = 9, stops: int = 6) -> None:
    """Peers, `analyze` and the live path, side by side. Disease changes no peer's time."""
    frames = Frames(photos)
    others = peers(frames.jpeg("1080p", "heavy", 0))
    for name in size or SIZES:
        jpegs = {
            load: [frames.jpeg(name, load, FIRST_SEED + number) for number in range(count)]
            for load in DISEASED_SHARES
        }
        peer_s = {peer: seconds(jpegs["light"][0]) for peer, seconds in others.items()}
        print(name, *(f"{peer} {seconds:.2f} s;" for peer, seconds in peer_s.items()), flush=True)
        for load, files in jpegs.items():
            run = card.analyze(files)
            print(
                f"  {load}, analyze: {run.frame_s:.3f} s a frame, "
                f"{min(peer_s.values()) / run.frame_s:.1f}x the fastest peer, "
                f"{peer_s['PyTorch'] / run.frame_s:.0f}x PyTorch; first result at "
                f"{run.first_s:.1f} s; {run.peak_mb:.0f} MB",
                flush=True,
            )
            if stops:
                is_target = (name, load) == ("12 MP", "light")
                _show_live(load, live.survey(files, name, 6 * stops if is_target else stops))


def _show_live(load: str, run: live.LiveRun) -> None:
    median_s, slow_s = np.percentile(run.latencies_s, [50, 95])
    early_mb, late_mb = (half.max() for half in np.array_split(np.array(run.resident_mb), 2))
    print(
        f"  {load}, live: median {median_s:.3f} s, 95% {slow_s:.3f} s of {len(run.latencies_s)}; "
        f"{early_mb:.0f} then {late_mb:.0f} MB; heartbeats at most "
        f"{run.longest_heartbeat_gap_s:.3f} s apart",
        flush=True,
    )


@app.command()
def recall(photos: Path, size: str = "12 MP", load: str = "light", count: int = 12) -> None:
    print(dict(compare_recall(Frames(photos), size, load, range(FIRST_SEED, FIRST_SEED + count))))


@app.command()
def video(photos: Path, load: str = "light", seconds: float = 20) -> None:
    frames = Frames(photos)
    jpegs = [frames.jpeg("1080p", load, FIRST_SEED + number) for number in range(6)]
    print(f"{live.video_frames_per_s(jpegs, seconds):.1f} frames a second")


if __name__ == "__main__":
    app()
