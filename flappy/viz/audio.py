"""Which sounds a game makes, and two ways to hear them: a speaker, and a clip's soundtrack."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pygame
from numpy.typing import NDArray

from flappy.game import Game
from flappy.paths import ASSETS

RATE = 24_000  # samples a second; one that AAC and Opus both take as it is
CHIMES = tuple(f"gate-{step}" for step in range(1, 9))  # up the scale, then from the bottom again

Samples = NDArray[np.float32]


def path_of(sound: str) -> Path:
    return ASSETS / "sounds" / f"{sound}.flac"


def tune_of(game: Game) -> str:
    """The level's tune. A level without one borrows the first level's."""
    own = f"tune-{game.level.name}"
    return own if path_of(own) in path_of(own).parent.glob("*.flac") else "tune-threshold"


def sounds_of(events: Iterable[str], game: Game) -> list[str]:
    """The sounds for what a view says has just happened."""
    chime = CHIMES[(int(game.score[0]) - 1) % len(CHIMES)]
    return [chime if event == "gate" else event for event in events]


class Speaker:
    """Plays a game's tune and sounds as they happen. With no audio device it is silent."""

    def __init__(self, game: Game | None) -> None:
        self.muted = False
        self._sounds: dict[str, pygame.mixer.Sound] = {}
        self._tune: pygame.mixer.Sound | None = None
        if game is None:
            return
        with suppress(pygame.error):
            # At the files' own rate: resampling a tune by itself would put a click in its loop.
            pygame.mixer.init(RATE, channels=1, allowedchanges=0)
        if pygame.mixer.get_init():
            names = ("pulse", "pickup", "crash", *CHIMES)
            self._sounds = {name: pygame.mixer.Sound(path_of(name)) for name in names}
            self._tune = pygame.mixer.Sound(path_of(tune_of(game)))
            self._tune.play(loops=-1, fade_ms=500)

    def play(self, events: Iterable[str], game: Game | None) -> None:
        if self._tune and game and not self.muted:
            for name in sounds_of(events, game):
                self._sounds[name].play()

    def toggle_mute(self) -> None:
        self.muted = not self.muted
        if self._tune and self.muted:
            pygame.mixer.stop()
        elif self._tune:
            self._tune.play(loops=-1, fade_ms=500)

    def close(self) -> None:
        if self._tune:
            self._tune = None
            pygame.mixer.quit()


class Soundtrack:
    """Mixes a game's tune and sounds into `length` samples, handed out a stretch at a time."""

    def __init__(self, game: Game, length: int) -> None:
        self.position = 0
        self._length = length
        self._tune = samples_of(tune_of(game))
        self._ringing: list[Samples] = []  # what is left of each sound that has begun

    def play(self, events: Iterable[str], game: Game) -> None:
        self._ringing += map(samples_of, sounds_of(events, game))

    def take_until(self, end: int) -> Samples:
        positions = np.arange(self.position, end)
        mix = self._tune[positions % len(self._tune)]
        for sound in self._ringing:
            mix[: len(sound)] += sound[: len(mix)]
        self._ringing = [sound[len(mix) :] for sound in self._ringing if len(sound) > len(mix)]
        self.position = end
        # The clip begins and ends in mid-note, which would click.
        mix *= np.minimum(np.minimum(positions, self._length - positions) / (0.05 * RATE), 1)
        return mix.clip(-1, 1)


@cache
def samples_of(sound: str) -> Samples:
    import av  # a window has no need of it

    with av.open(str(path_of(sound))) as file:
        parts = [frame.to_ndarray()[0] for frame in file.decode(audio=0)]
    return np.asarray(np.concatenate(parts) / 32768, np.float32)
