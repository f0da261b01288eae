"""Clips of a view, written without a display."""

import base64
import os
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray
from PIL import Image

from flappy.errors import FlappyError
from flappy.files import replacing
from flappy.game import Game, scene
from flappy.viz import audio
from flappy.viz.view import View

MAX_GIF_SECONDS = 20  # a GIF is put together in memory; a video goes to disk frame by frame
_PALETTE_SAMPLES = 8  # pictures
_PALETTE_SIZE = 255  # GIF has one more, for pixels that stay as they were


class _Format(NamedTuple):
    video_codec: str
    video_options: dict[str, str]
    audio_codec: str
    audio_options: dict[str, str]
    file_options: dict[str, str]


_VIDEO_FORMATS = {
    ".mp4": _Format(
        "libx264",
        # The quickest preset, with the two tools back on that keep dark water from going blocky.
        {"preset": "ultrafast", "crf": "20", "x264-params": "deblock=0,0:aq-mode=1"},
        "aac",
        {"b": "64k", "aac_coder": "fast"},
        {"movflags": "faststart"},  # the index comes first, so a browser plays while it loads
    ),
    ".webm": _Format(
        "libvpx-vp9",
        {"deadline": "realtime", "cpu-used": "7", "crf": "24", "b": "0"},
        "libopus",
        {"b": "48k"},
        {},
    ),
}


@dataclass(frozen=True)
class Clip:
    """A clip on disk. It serves as a path, and a notebook shows it inline."""

    path: Path
    frames: int

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        kind = self.path.suffix.lower().removeprefix(".")
        data = base64.b64encode(self.path.read_bytes()).decode()
        if kind == "gif":
            return f'<img src="data:image/gif;base64,{data}" alt="a clip of play">'
        return f'<video controls loop src="data:video/{kind};base64,{data}"></video>'


def check(out: Path, seconds: float) -> None:
    """Refuse a clip that cannot be made. Call it early to spare loading an agent."""
    ending = out.suffix.lower()
    if ending != ".gif" and ending not in _VIDEO_FORMATS:
        raise FlappyError(f"a clip must end in .gif, .mp4 or .webm, not {out.name!r}")
    if not 0 < seconds < np.inf:
        raise FlappyError(f"a clip must last more than 0 --seconds, and end; not {seconds}")
    if ending == ".gif" and seconds > MAX_GIF_SECONDS:
        raise FlappyError(f"a GIF can be at most {MAX_GIF_SECONDS} --seconds; use .mp4 or .webm")
    if form := _VIDEO_FORMATS.get(ending):
        for codec in (form.video_codec, form.audio_codec):
            if codec not in av.codecs_available:
                raise FlappyError(
                    f"{ending} needs the codec {codec}, which this build of PyAV lacks;"
                    " install PyAV's own wheel, or record a .gif"
                )


def record(view: View, out: str | os.PathLike[str], seconds: float, overlay: bool = False) -> Clip:
    """Play `view` for `seconds` into a GIF, or into an MP4 or WebM with the game's sound."""
    path = Path(out)
    check(path, seconds)
    count = max(round(seconds * view.fps), 1)
    write = _write_gif if path.suffix.lower() == ".gif" else _write_video
    with replacing(path) as partial:
        write(view, partial, count, overlay)
    return Clip(path, count)


def _write_gif(view: View, path: Path, count: int, overlay: bool) -> None:
    pictures = []
    for _ in range(count):
        pictures.append(scene.to_array(view.picture(overlay)))
        view.advance()
    # One palette for the whole clip keeps still things still, and the file small.
    palette = _palette(np.vstack(pictures[:: max(count // _PALETTE_SAMPLES, 1)]))
    first, *rest = (
        Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in pictures
    )
    # GIF counts in hundredths of a second, so 30 fps is 30, 40, 30, ... milliseconds.
    durations = np.diff(np.round(np.arange(count + 1) * 100 / view.fps)).clip(2) * 10
    first.save(path, save_all=True, append_images=rest, duration=durations.tolist(), loop=0)


def _palette(samples: NDArray[np.uint8]) -> Image.Image:
    """By k-means. Rare colours count for more than their share, or small lights would fade."""
    codes, counts = np.unique(samples.reshape(-1, 3) @ (1 << 16, 1 << 8, 1), return_counts=True)
    colours = np.column_stack(np.unravel_index(codes, (256, 256, 256))).astype(np.float32)
    if len(colours) > _PALETTE_SIZE:
        weights = np.cumsum(counts**0.7)
        picked = colours[np.searchsorted(weights, np.linspace(0, weights[-1], 30_000))]
        rounds, labels = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0), np.zeros(len(picked), np.int32)
        centres = cv2.kmeans(picked, _PALETTE_SIZE, labels, rounds, 1, cv2.KMEANS_PP_CENTERS)[2]
        colours = np.asarray(centres, np.float32)
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.round().astype(np.uint8).tobytes())
    return palette


def _write_video(view: View, path: Path, count: int, overlay: bool) -> None:
    form = _VIDEO_FORMATS[path.suffix.lower()]
    fps = Fraction(view.fps).limit_denominator(1001)
    width, height = (side // 2 * 2 for side in view.picture(overlay).get_size())  # 4:2:0 is even
    # An absolute path, or FFmpeg would take the "a:" of "a:b.mp4" for a protocol.
    with av.open(str(path.resolve()), "w", container_options=form.file_options) as file:
        video = file.add_stream(form.video_codec, fps, form.video_options)
        assert isinstance(video, av.VideoStream)
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.thread_type = "FRAME"  # so it encodes while the next picture is drawn
        # Name the conversion from RGB, or each player guesses and the colours shift.
        encoder.colorspace = Colorspace.ITU601
        encoder.color_range = ColorRange.MPEG
        sound = _Sound(file, form, view.game, count / fps) if view.game else None
        for index in range(count):
            picture = scene.to_array(view.picture(overlay))[:height, :width]
            file.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            events = view.advance()
            if sound and view.game:
                file.mux(sound.encode_until((index + 1) / fps))
                sound.track.play(events, view.game)  # from the next picture on, which shows them
        file.mux(video.encode(None))
        if sound:
            file.mux(sound.stream.encode(None))


class _Sound:
    """A video's audio stream, and the soundtrack that fills it."""

    def __init__(self, file: OutputContainer, form: _Format, game: Game, seconds: Fraction) -> None:
        stream = file.add_stream(form.audio_codec, audio.RATE, form.audio_options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        self.stream: av.AudioStream = stream
        self.track = audio.Soundtrack(game, round(seconds * audio.RATE))

    def encode_until(self, seconds: Fraction) -> "list[av.Packet[av.AudioStream]]":
        start = self.track.position
        samples = self.track.take_until(round(seconds * audio.RATE))
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = audio.RATE, start
        return self.stream.encode(frame)
