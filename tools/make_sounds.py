"""Synthesise every sound and tune in assets/sounds/: `python tools/make_sounds.py`.

The chime climbs D minor pentatonic (D F G A C). Each tune is in a mode that holds those five
notes, so the chime is in key on every level.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from flappy.viz.audio import CHIMES, RATE, path_of

Samples = NDArray[np.float64]
Instrument = Callable[[float, float], Samples]  # from hertz and seconds held

SCALE = "D5 F5 G5 A5 C6 D6 F6 G6"
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "Bb": 10, "B": 11}
TUNE_PEAK = 0.2  # leaves room for all the other sounds at once


def hertz(note: str) -> float:
    return float(440 * 2 ** ((SEMITONES[note[:-1]] - 9) / 12 + int(note[-1]) - 4))


def clock(seconds: float) -> Samples:
    return np.arange(round(seconds * RATE), dtype=float) / RATE


def sine(frequency: Samples) -> Samples:
    """A sine whose frequency may change from sample to sample."""
    return np.asarray(np.sin(2 * np.pi * np.cumsum(frequency) / RATE))


def faded(samples: Samples, attack: float, release: float) -> Samples:
    """Start and end at zero, or the speaker clicks."""
    t = np.arange(len(samples)) / RATE
    ramp = np.minimum(np.minimum(t / attack, t[::-1] / release), 1)
    return np.asarray(samples * np.sin(ramp * np.pi / 2) ** 2)


def scaled(samples: Samples, peak: float) -> Samples:
    return np.asarray(samples * peak / np.abs(samples).max())


def muffled_noise(count: int, cutoff: float, seed: int) -> Samples:
    """Noise with its highs taken off. It is filtered as a circle, so it loops."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=count))
    frequencies = np.fft.rfftfreq(count, 1 / RATE)
    spectrum *= (frequencies > 30) / (1 + (frequencies / cutoff) ** 4)
    return scaled(np.fft.irfft(spectrum, count), 1)


def struck(pitch: float, seconds: float, *partials: tuple[float, float, float]) -> Samples:
    """Partials that die away, each as (multiple of the pitch, loudness, decay in seconds)."""
    t = clock(seconds)
    rings = [
        level * np.sin(2 * np.pi * pitch * ratio * t) * np.exp(-t / decay)
        for ratio, level, decay in partials
    ]
    return faded(np.sum(rings, axis=0), 0.006, seconds / 3)


def glass(pitch: float, seconds: float) -> Samples:
    # The partials of a bowl are no harmonics; its two lowest beat against each other.
    partials = (1, 1, 0.3), (1.004, 0.4, 0.4), (2.32, 0.3, 0.14), (4.25, 0.12, 0.06)
    return struck(pitch, seconds, *partials)


def bell(pitch: float, held: float) -> Samples:
    return struck(pitch, held + 2, (1, 1, 0.9), (2, 0.25, 0.5), (3.01, 0.08, 0.25))


def wood(pitch: float, held: float) -> Samples:
    return struck(pitch, held + 1, (1, 1, 0.35), (3.93, 0.2, 0.07))


def bubble(pitch: float, held: float) -> Samples:
    t = clock(held + 0.8)
    rising = sine(pitch * (1 - 0.25 * np.exp(-t / 0.025)))
    return faded(rising * np.exp(-t / 0.28), 0.01, 0.3)


def breath(pitch: float, held: float) -> Samples:
    t = clock(held + 0.6)
    wavering = pitch * (1 + 0.004 * np.sin(2 * np.pi * 4.2 * t) * np.minimum(t, 1))
    return 0.5 * faded(sine(wavering) + 0.15 * sine(2 * wavering), 0.3, 0.8)


def pad(pitch: float, held: float) -> Samples:
    t = clock(held + 1.5)
    partials = (0.998, 0.4), (1.001, 1), (2.002, 0.3), (2.997, 0.1)
    tones = [level * np.sin(2 * np.pi * pitch * ratio * t) for ratio, level in partials]
    return faded(np.sum(tones, axis=0), 1.5, 2)


class Tune(NamedTuple):
    beat: float  # seconds
    lead: Instrument
    melody: str  # a word a beat: a note, or "." to hold the one before; "|" starts the next chord
    chords: str


TUNES = {
    "threshold": Tune(  # D Dorian: a question, and its answer
        0.75,
        bell,
        "A4 . . D5 C5 . A4 . | B4 . . G4 D4 . . . | F4 . A4 . E5 . D5 C5 | G4 . . E4 . . C4 .",
        "D3 A3 F4 | G2 D3 B3 | F2 C3 A3 | C3 G3 D4",
    ),
    "tide": Tune(  # F Lydian, in sixes: each phrase swells and falls back
        1.0,
        breath,
        "A4 C5 E5 . C5 . | B4 D5 G5 . D5 . | E5 C5 A4 . G4 . | B4 . G4 E4 . G4",
        "F2 C3 A3 | F2 D3 B3 | A2 E3 C4 | E2 B2 G3",
    ),
    "spores": Tune(  # G Dorian, in sevens: scattered specks
        0.8,
        wood,
        "D5 . Bb4 G5 . F5 . | E5 . . C5 G4 . A4 | F5 . D5 A5 . . Bb4 | C5 G5 . E5 . A4 .",
        "G2 D3 Bb3 | C3 G3 E4 | Bb2 F3 D4 | A2 G3 C4",
    ),
    "vents": Tune(  # D Aeolian: runs that only rise
        0.6,
        bubble,
        "D4 F4 A4 E5 . . . A4 D5 . | D4 F4 Bb4 F5 . . . . C5 . |"
        " D4 G4 A4 Bb4 G5 . . D5 F5 . | C4 E4 G4 A4 E5 . . . . .",
        "D2 D3 A3 | Bb2 F3 C4 | G2 D3 Bb3 | A2 E3 C4",
    ),
    "abyss": Tune(  # A Phrygian: few notes, sinking over a low A
        1.3,
        bell,
        "E4 . . F4 . | D4 . . Bb3 . | G4 . F4 . D4 | Bb3 . A3 . .",
        "A2 E3 C4 | A2 F3 D4 | G2 D3 Bb3 | A1 A2 E3",
    ),
}


def looped(tune: Tune) -> Samples:
    """What rings on past the end is added to the start, so the loop has no seam."""
    bars = [bar.split() for bar in tune.melody.split("|")]
    words = [word for bar in bars for word in bar]
    count = round(len(words) * tune.beat * RATE)
    lead, chords = np.zeros(count), np.zeros(count)

    def add(track: Samples, beat: int, samples: Samples) -> None:
        track[(round(beat * tune.beat * RATE) + np.arange(len(samples))) % count] += samples

    starts = [beat for beat, word in enumerate(words) if word != "."]
    for start, end in zip(starts, [*starts[1:], len(words)], strict=True):
        add(lead, start, tune.lead(hertz(words[start]), (end - start) * tune.beat))
    for index, chord in enumerate(tune.chords.split("|")):
        for note in chord.split():
            add(chords, index * len(bars[0]), pad(hertz(note), len(bars[0]) * tune.beat))
    delay = round(0.75 * tune.beat * RATE)
    echoing = np.sum([0.35**echo * np.roll(lead, echo * delay) for echo in range(4)], axis=0)
    swell = 1 + 0.6 * np.sin(2 * np.pi * 3 * np.arange(count) / count)
    water = swell * muffled_noise(count, 140, seed=len(words))
    return scaled(echoing + 0.16 * chords + 0.1 * water, TUNE_PEAK)


def pulse() -> Samples:
    t = clock(0.2)
    push = sine(170 + 900 * t) + 0.7 * muffled_noise(len(t), 700, seed=1)
    return scaled(faded(push * np.exp(-t / 0.055), 0.02, 0.06), 0.13)


def pickup() -> Samples:
    sparkle = np.zeros(round(0.6 * RATE))
    for index, note in enumerate(("A5", "D6", "A6")):
        ring = struck(hertz(note), 0.4, (1, 1, 0.08), (2, 0.2, 0.04))
        sparkle[round(0.055 * index * RATE) :][: len(ring)] += ring
    return scaled(sparkle, 0.15)


def crash() -> Samples:
    t = clock(0.8)
    falling = 49 + 90 * np.exp(-t / 0.07)
    # The octave and the noise are what a laptop's speaker can play of it.
    thud = sine(falling) + 0.4 * sine(2 * falling) + muffled_noise(len(t), 350, seed=2)
    return scaled(faded(thud * np.exp(-t / 0.16), 0.004, 0.25), 0.38)


def sounds() -> dict[str, Samples]:
    chimes = [scaled(glass(hertz(note), 1.0), 0.2) for note in SCALE.split()]
    return {
        "pulse": pulse(),
        "pickup": pickup(),
        "crash": crash(),
        **dict(zip(CHIMES, chimes, strict=True)),
        **{f"tune-{level}": looped(tune) for level, tune in TUNES.items()},
    }


def save(path: Path, samples: Samples) -> None:
    """As FLAC: a lossy codec would pad the ends, and the loop would click."""
    whole = np.round(samples * 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(whole[None], format="s16", layout="mono")
    frame.sample_rate = RATE
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w", options={"fflags": "bitexact"}) as file:
        options = {"compression_level": "12", "lpc_type": "cholesky"}
        stream = file.add_stream("flac", RATE, options, layout="mono", format="s16")
        assert isinstance(stream, av.AudioStream)
        file.mux(stream.encode(frame) + stream.encode(None))


if __name__ == "__main__":
    for name, made in sounds().items():
        save(path_of(name), made)
