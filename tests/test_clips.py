"""Clips, read back as a player would."""

import base64
import os
import re
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence

from flappy.errors import FlappyError
from flappy.game import Game, scene
from flappy.viz import audio, recording


class Lamp:
    """A violet light that crosses a dark gradient, and passes a gate on its tenth move."""

    keys = ""

    def __init__(self, fps=30, size=(120, 80), silent=False):
        self.fps, self.size, self.moves = fps, size, 0
        level = SimpleNamespace(name="tide")
        self.game = None if silent else SimpleNamespace(score=[3], level=level)

    def advance(self, pulse=False):
        self.moves += 1
        return ["gate"] if self.moves == 10 else []

    def picture(self, overlay):
        picture = pygame.Surface(self.size)
        for y in range(self.size[1]):
            picture.fill((4, 6 + y // 4, 16 + y // 2), (0, y, self.size[0], 1))
        picture.fill((170, 90, 250), (2 * self.moves, 30, 16, 16))
        return picture


def pictures_of(path):
    if Path(path).suffix == ".gif":
        with Image.open(path) as gif:
            return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    with av.open(str(Path(path).resolve())) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


@pytest.mark.parametrize("path", ["a clip.gif", "小鸟.mp4", "new/100%d.webm", "LOUD.MP4"])
def test_clips_read_back_with_the_right_frames_and_colours(path):
    clip = recording.record(Lamp(), path, 1.5)
    assert (os.fspath(clip), clip.frames) == (str(Path(path)), 45)
    pictures, lamp = pictures_of(clip), Lamp()
    assert len(pictures) == 45
    for picture in pictures:
        error = np.abs(picture.astype(int) - scene.to_array(lamp.picture(False)))
        assert error.mean() < 3
        assert error[38, 2 * lamp.moves + 8].max() < 12
        lamp.advance()


def test_an_mp4_is_what_browsers_play():
    recording.record(Lamp(size=(121, 81)), "a.mp4", 1)
    with av.open("a.mp4") as file:
        video, sound = (stream.codec_context for stream in file.streams)
        assert (video.name, video.pix_fmt, sound.name) == ("h264", "yuv420p", "aac")
        assert (video.width, video.height) == (120, 80)
        assert file.duration / av.time_base == pytest.approx(1, abs=0.05)
    content = Path("a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


@pytest.mark.parametrize("path", ["a.mp4", "a.webm"])
def test_a_video_has_the_tune_and_the_chime_on_the_frame_that_shows_it(path):
    recording.record(Lamp(), path, 1.5)
    with av.open(path) as file:
        resampler = av.AudioResampler("flt", "mono", audio.RATE)
        frames = [part for frame in file.decode(audio=0) for part in resampler.resample(frame)]
    heard = np.concatenate([frame.to_ndarray()[0] for frame in frames])[2000:34000]
    expected = audio.samples_of("tune-tide").copy()
    expected[10 * audio.RATE // 30 :][: audio.RATE] += audio.samples_of("gate-3")
    assert np.corrcoef(heard, expected[2000:34000])[0, 1] > 0.97


def test_another_environment_is_recorded_at_its_own_rate_without_sound():
    assert recording.record(Lamp(fps=12.5, silent=True), "a.mp4", 2).frames == 25
    with av.open("a.mp4") as file:
        assert [(stream.type, stream.average_rate) for stream in file.streams] == [("video", 12.5)]


def test_a_gif_of_the_game_keeps_its_dark_shades_and_its_lights():
    view = Lamp()
    view.picture = lambda overlay: scene.paint(Game(level="abyss"))
    (picture,) = pictures_of(recording.record(view, "a.gif", 0.01))
    error = np.abs(picture.astype(int) - scene.to_array(view.picture(False)))
    assert error.mean() < 2 and error.max() < 50


def test_a_gif_lasts_as_long_as_asked():
    with Image.open(recording.record(Lamp(), "a.gif", 2)) as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 2000


@pytest.mark.parametrize(("path", "tag"), [("a.gif", "img"), ("a.mp4", "video")])
def test_a_notebook_gets_the_whole_clip(path, tag):
    html = recording.record(Lamp(), path, 0.1)._repr_html_()
    data = re.match(f'<{tag} .*src="data:\\w+/{path[2:]};base64,([^"]+)"', html)[1]
    assert base64.b64decode(data) == Path(path).read_bytes()


@pytest.mark.parametrize(
    ("path", "seconds", "cause"),
    [("a.avi", 1, ".webm"), ("a.gif", 21, "at most 20"), ("a.mp4", float("nan"), "more than 0")],
)
def test_clips_that_cannot_be_made(path, seconds, cause):
    with pytest.raises(FlappyError, match=cause):
        recording.record(Lamp(), path, seconds)


def test_a_missing_codec_is_named(monkeypatch):
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})
    with pytest.raises(FlappyError, match="needs the codec libx264"):
        recording.record(Lamp(), "a.mp4", 1)


@pytest.mark.parametrize("room", [10, 5000])
@pytest.mark.parametrize("path", ["a.gif", "a.mp4", "a.webm"])
def test_a_clip_that_does_not_fit_leaves_the_old_one_and_no_chatter(path, room, capfd):
    resource = pytest.importorskip("resource")
    Path(path).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(FlappyError, match=f"cannot write {path}"):
            recording.record(Lamp(), path, 3)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in Path().iterdir()] == ["old"]
    assert capfd.readouterr().err == ""
