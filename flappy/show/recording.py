"""Clips of a stage, written without a display."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from flappy.errors import FlappyError
from flappy.files import replacing
from flappy.game import scene, sprites
from flappy.quiet import quietly
from flappy.show.stage import Stage

MAX_GIF_SECONDS = 20  # a GIF is put together in memory; a video goes to disk frame by frame
_CODECS = {".mp4": "mp4v", ".webm": "VP80"}
_PALETTE_SAMPLES = 8


def check(out: Path, seconds: float) -> None:
    ending = out.suffix.lower()
    if ending != ".gif" and ending not in _CODECS:
        raise FlappyError(f"a clip must end in .gif, .mp4 or .webm, not {out.name!r}")
    if ending == ".gif" and seconds > MAX_GIF_SECONDS:
        raise FlappyError(f"a GIF can be at most {MAX_GIF_SECONDS} --seconds; use .mp4 or .webm")


def record(stage: Stage, out: Path, seconds: float, overlay: bool) -> int:
    """Write the clip, and return how many frames it has."""
    count = max(round(seconds * stage.fps), 1)
    write = _write_gif if out.suffix.lower() == ".gif" else _write_video
    with replacing(out) as partial:
        write(_pictures(stage, count, overlay), partial, stage.fps, count)
    return count


def _pictures(stage: Stage, count: int, overlay: bool) -> Iterator[sprites.Image]:
    for _ in range(count):
        yield scene.to_array(stage.picture(overlay))
        stage.advance()


def _write_gif(pictures: Iterator[sprites.Image], path: Path, fps: float, count: int) -> None:
    held = list(pictures)
    # One palette for the whole clip keeps still things still, and the file small.
    palette = _palette(np.vstack(held[:: max(count // _PALETTE_SAMPLES, 1)]))
    first, *rest = (
        Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in held
    )
    # GIF counts in hundredths of a second, so 30 fps is 30, 40, 30, ... milliseconds.
    durations = np.diff(np.round(np.arange(count + 1) * 100 / fps)).clip(2) * 10
    first.save(path, save_all=True, append_images=rest, duration=durations.tolist(), loop=0)


def _palette(samples: sprites.Image) -> Image.Image:
    """Half for the common colours, or the sky shows bands; half for the rare, or the bird fades."""
    image = Image.fromarray(samples)
    common = image.quantize(128, Image.Quantize.MEDIANCUT)
    rare = image.quantize(127, Image.Quantize.MAXCOVERAGE)
    common.putpalette([*(common.getpalette() or ()), *(rare.getpalette() or ())])
    return common


def _write_video(pictures: Iterator[sprites.Image], path: Path, fps: float, count: int) -> None:
    first = next(pictures)
    height, width = (side // 2 * 2 for side in first.shape[:2])  # the codecs need even sides
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
    with quietly():
        writer = cv2.VideoWriter(str(path.resolve()), codec, fps, (width, height))
    try:
        for picture in itertools.chain([first], pictures):
            writer.write(cv2.cvtColor(picture[:height, :width], cv2.COLOR_RGB2BGR))
    finally:
        writer.release()
    # OpenCV reports no failure, not even a full disk, and the header counts frames that are lost.
    with quietly():
        written = cv2.VideoCapture(str(path.resolve()))
        whole = all(written.grab() for _ in range(count))
        written.release()
    if not whole:
        raise OSError("the video was cut short; is the disk full?")
