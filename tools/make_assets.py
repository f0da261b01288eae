"""Draw every picture and synthesise every sound in assets/: `python tools/make_assets.py`.

The bird, pipe and ground are part of the rules. Their alpha is the collision mask, and none of
their pixels may be near black, or the agent's thresholded frame would have holes.
"""

import wave
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

ASSETS = Path(__file__).resolve().parent.parent / "assets"
ZOOM = 8  # shapes are drawn this much larger, then shrunk, for smooth edges
OUTLINE = (58, 66, 104)
SAMPLE_RATE = 22_050

Colour = tuple[int, int, int]
Image = NDArray[np.uint8]


class Canvas:
    def __init__(self, width: int, height: int, colour: Colour) -> None:
        self.size = width, height
        self.pixels = np.full((height * ZOOM, width * ZOOM, 3), colour, np.uint8)

    def oval(self, colour: Colour, x: float, y: float, rx: float, ry: float, tilt: int = 0) -> None:
        centre, radii = (int(x * ZOOM), int(y * ZOOM)), (int(rx * ZOOM), int(ry * ZOOM))
        cv2.ellipse(self.pixels, centre, radii, tilt, 0, 360, colour, cv2.FILLED)

    def polygon(self, colour: Colour, *corners: tuple[float, float]) -> None:
        cv2.fillPoly(self.pixels, [(np.array(corners) * ZOOM).astype(np.int32)], colour)

    def box(self, colour: Colour, x: float, y: float, width: float, height: float) -> None:
        self.polygon(colour, (x, y), (x + width, y), (x + width, y + height), (x, y + height))

    def shrunk(self) -> Image:
        return np.asarray(cv2.resize(self.pixels, self.size, interpolation=cv2.INTER_AREA))


def blend(stops: dict[float, Colour], length: int) -> Image:
    """`length` colours running through `stops`, which are placed between 0 and 1."""
    channels = np.array(list(stops.values())).T
    ramp = np.linspace(0, 1, length)
    return np.stack([np.interp(ramp, list(stops), c) for c in channels], -1).astype(np.uint8)


def cut_out(picture: Image, mask: NDArray[np.bool_]) -> Image:
    inner = cv2.erode(mask.astype(np.uint8), np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8),
                      borderValue=0)  # fmt: skip
    picture = np.where(inner[..., None], picture, OUTLINE)
    return np.asarray(np.dstack([picture, np.full(mask.shape, 255)]) * mask[..., None], np.uint8)


def bird(wing_tilt: int) -> Image:
    """A plump kingfisher. The wing stays inside the body, so all poses share one mask."""
    shape = Canvas(34, 24, (0, 0, 0))
    white = (255, 255, 255)
    beak, tail = ((26, 8), (35, 12.5), (35, 13.5), (26, 18)), ((0, 4), (9, 8), (6, 17), (0, 13))
    shape.oval(white, 16, 12, 14.4, 12.2)
    shape.polygon(white, *beak)
    shape.polygon(white, *tail)

    paint = Canvas(34, 24, (36, 150, 220))
    paint.polygon((30, 112, 190), *tail)
    paint.oval((44, 176, 236), 17, 10, 12.5, 9.5)
    paint.oval((130, 222, 250), 16, 4, 6, 1.6, -8)
    paint.oval((255, 156, 66), 19, 21, 11, 6.5, -12)
    paint.oval((255, 238, 206), 25, 16, 4.5, 3)
    paint.polygon((255, 206, 72), (27, 9), (36, 12), (36, 14), (27, 16.5), (25.5, 13))
    paint.polygon((214, 122, 48), (26.5, 12.7), (34, 12.7), (34, 13.4), (26.5, 13.4))
    paint.oval(white, 22.5, 8, 3.9, 4.1)
    paint.oval(OUTLINE, 23.6, 8.2, 2.1, 2.4)
    paint.oval(white, 24.2, 7.2, 0.8, 0.8)
    wing_y = 12.5 - wing_tilt / 14
    paint.oval(OUTLINE, 11, wing_y, 7.2, 4.4, wing_tilt)
    paint.oval((196, 242, 255), 11, wing_y, 6.3, 3.5, wing_tilt)
    paint.oval((110, 206, 246), 11, wing_y + 1.2, 5, 2, wing_tilt)
    return cut_out(paint.shrunk(), shape.shrunk()[..., 0] > 127)


def pipe() -> Image:
    """A riveted copper pipe, lip at the top."""
    copper = {0: (170, 84, 60), 0.25: (252, 190, 132), 0.5: (222, 128, 76), 1: (128, 66, 62)}
    brass = {0: (196, 140, 60), 0.25: (255, 238, 160), 0.5: (240, 188, 84), 1: (150, 100, 60)}
    paint = Canvas(52, 320, OUTLINE)
    paint.pixels[:] = blend(copper, 52 * ZOOM)
    for top, height in ((0, 24), (96, 9), (184, 9), (272, 9)):
        paint.pixels[top * ZOOM : (top + height) * ZOOM] = blend(brass, 52 * ZOOM)
        paint.box((120, 72, 66), 0, top + height - 1, 52, 1.2)
        for x in (9, 20, 32, 43):
            paint.oval((140, 92, 56), x, top + height / 2, 1.8, 1.8)
            paint.oval((255, 246, 200), x - 0.4, top + height / 2 - 0.5, 1, 1)
    mask = np.ones((320, 52), bool)
    mask[24:, :2] = mask[24:, 50:] = False
    return cut_out(paint.shrunk(), mask)


def ground() -> Image:
    """Turf over sand. It repeats every 48 pixels, so it can scroll without a seam."""
    paint = Canvas(336, 108, OUTLINE)
    paint.pixels[:] = blend({0: (232, 196, 138), 1: (190, 142, 104)}, 108 * ZOOM)[:, None]
    for x in range(-48, 384, 12):
        paint.oval((176, 134, 96), x, 16, 7, 6)
    for x in range(-48, 384, 12):
        paint.oval((84, 164, 92), x, 12, 7, 6.5)
    paint.box((84, 164, 92), 0, 0, 336, 12)
    paint.box((150, 214, 110), 0, 2, 336, 4)
    paint.box((56, 112, 84), 0, 0, 336, 1.5)
    for x in range(0, 336, 48):
        for dx, y, radius in ((8, 36, 3), (33, 50, 2), (18, 72, 3.5), (41, 92, 2.5)):
            paint.oval((178, 136, 102), x + dx, y, radius * 1.5, radius)
    return np.dstack([paint.shrunk(), np.full((108, 336), 255, np.uint8)])


def scenery() -> Image:
    """Morning over the hills."""
    paint = Canvas(288, 404, OUTLINE)
    sky = {0: (84, 156, 226), 0.5: (166, 214, 242), 0.8: (255, 228, 200), 1: (255, 206, 170)}
    paint.pixels[:] = blend(sky, 404 * ZOOM)[:, None]
    for x, y, size in ((60, 84, 1.0), (206, 138, 0.8), (120, 222, 0.6), (236, 44, 0.5)):
        for dx, dy, rx, ry in ((0, 0, 40, 10), (-12, -9, 16, 13), (11, -12, 19, 17)):
            paint.oval((246, 251, 255), x + dx * size, y + dy * size, rx * size, ry * size)
    xs = np.linspace(0, 288, 289)
    hills = (
        ((178, 190, 222), 312, 2, 0.5),
        ((140, 182, 190), 345, 1, 2),
        ((108, 170, 140), 378, 2, 4),
    )
    for colour, level, waves, shift in hills:
        turn = xs / 288 * 2 * np.pi
        ys = level + 13 * np.sin(waves * turn + shift) + 5 * np.sin((waves + 3) * turn)
        paint.polygon(colour, (0, 404), *zip(xs, ys, strict=True), (288, 404))
    for x in (22, 38, 104, 171, 186, 203, 262):
        for tier in range(3):
            top = ys[x] - 26 + 7 * tier
            paint.polygon(
                (74, 140, 122), (x, top), (x + 6 + tier, top + 14), (x - 6 - tier, top + 14)
            )
    return np.dstack([paint.shrunk(), np.full((404, 288), 255, np.uint8)])


def tone(start_hz: float, end_hz: float, seconds: float) -> NDArray[np.float64]:
    count = int(seconds * SAMPLE_RATE)
    phase = 2 * np.pi * np.cumsum(np.geomspace(start_hz, end_hz, count)) / SAMPLE_RATE
    envelope = np.minimum(np.arange(count) / 100, 1) * np.linspace(1, 0, count) ** 2
    return np.asarray((np.sin(phase) + 0.25 * np.sin(2 * phase)) * envelope)


def main() -> None:
    pictures = {
        "bird": np.hstack([bird(tilt) for tilt in (35, 0, -35)]),
        "pipe": pipe(),
        "ground": ground(),
        "scenery": scenery(),
    }
    for name, picture in pictures.items():
        _, png = cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGBA2BGRA))
        (ASSETS / f"{name}.png").write_bytes(png.tobytes())
    sounds = {
        "flap": 0.4 * tone(320, 640, 0.08),
        "point": np.concatenate([tone(784, 784, 0.07), tone(1175, 1175, 0.22)]),
        "crash": tone(260, 55, 0.35),
    }
    for name, samples in sounds.items():
        with wave.open(str(ASSETS / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes((samples * 9000).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
