"""The sounds that ship, and how a window and a clip play them."""

import runpy
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from conftest import ROOT

from flappy.viz import audio
from flappy.viz.window import Window

TUNES = [f"tune-{level}" for level in ("threshold", "tide", "spores", "vents", "abyss")]


def game_at(score=0, level="threshold"):
    return SimpleNamespace(score=[score], level=SimpleNamespace(name=level))


def test_the_files_are_what_the_script_makes_and_are_small():
    made = runpy.run_path(str(ROOT / "tools" / "make_sounds.py"))["sounds"]()
    paths = list(audio.path_of("pulse").parent.iterdir())
    assert {path.stem for path in paths} == set(made)
    assert sum(path.stat().st_size for path in paths) < 1_500_000
    for name, samples in made.items():
        np.testing.assert_allclose(audio.samples_of(name), samples, atol=1e-4)


@pytest.mark.parametrize("name", TUNES)
def test_a_tune_is_as_smooth_across_its_seam_as_elsewhere(name):
    tune = audio.samples_of(name)
    kinks = np.abs(np.diff(np.roll(tune, 10), n=4))  # a click stands out in a high derivative
    assert kinks[:20].max() < 0.001
    assert np.abs(tune[-1000:]).max() > 0.01  # and not because it fades to silence


def test_sounds_start_and_end_at_rest_and_together_do_not_clip():
    sounds = [audio.samples_of(name) for name in ("pulse", "pickup", "crash", *audio.CHIMES)]
    assert all(abs(sound[0]) + abs(sound[-1]) < 1e-4 for sound in sounds)
    loudest_tune = max(np.abs(audio.samples_of(name)).max() for name in TUNES)
    together = sum(np.pad(sound, (0, audio.RATE - len(sound))) for sound in sounds[:4])
    assert np.abs(together).max() + loudest_tune < 1


def test_the_chime_climbs_a_pentatonic_scale_and_starts_again():
    pitches = []
    for score in range(1, 10):
        (name,) = audio.sounds_of(["gate"], game_at(score))
        pitches.append(np.abs(np.fft.rfft(audio.samples_of(name), audio.RATE)).argmax())
    assert pitches == pytest.approx([587, 698, 784, 880, 1047, 1175, 1397, 1568, 587], rel=0.006)


def test_a_users_level_borrows_the_first_tune():
    assert audio.tune_of(game_at(level="tide")) == "tune-tide"
    for name in ("mine", "a/b", "x" * 300):
        assert audio.tune_of(game_at(level=name)) == "tune-threshold"


def test_a_soundtrack_is_the_looped_tune_plus_each_sound_at_its_time():
    tune, crash = audio.samples_of("tune-vents"), audio.samples_of("crash")
    game = game_at(level="vents")
    soundtrack = audio.Soundtrack(game, 2 * len(tune))
    parts = [soundtrack.take_until(5000)]
    soundtrack.play(["crash"], game)
    parts += [soundtrack.take_until(end) for end in (5800, 9000, 2 * len(tune))]
    mix, expected = np.concatenate(parts), np.tile(tune, 2)
    expected[5000:][: len(crash)] += crash
    np.testing.assert_allclose(mix[1200:-1200], expected[1200:-1200], atol=1e-6)
    assert abs(mix[0]) + abs(mix[-1]) < 1e-3


class Chiming:
    fps, keys, game = 30, "", game_at(1)

    def advance(self, pulse=False):
        return ["gate"]

    def picture(self, overlay):
        return pygame.Surface((64, 64))


@pytest.fixture
def open_window(monkeypatch):
    def opened(audio_driver):
        pygame.quit()
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        monkeypatch.setenv("SDL_AUDIODRIVER", audio_driver)
        return Window(Chiming())

    yield opened
    pygame.quit()


def press_m(window):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_m))
    assert window.frame()


def test_m_mutes_tune_and_sounds_and_brings_both_back(open_window):
    def playing():
        channels = map(pygame.mixer.Channel, range(pygame.mixer.get_num_channels()))
        return [round(c.get_sound().get_length()) for c in channels if c.get_busy()]

    window = open_window("dummy")
    assert playing() == [24]
    press_m(window)
    assert playing() == []
    press_m(window)
    assert playing() == [24, 1]


def test_no_audio_device_means_silence(open_window, capfd):
    window = open_window("none such")
    press_m(window)
    press_m(window)
    window.speaker.close()
    assert not pygame.mixer.get_init()
    assert capfd.readouterr().err == ""
