"""Draw every picture in assets/: `python tools/make_art.py`.

A sprite's alpha is its collision mask, so the shapes here are part of the rules. Poses lie side
by side. Scenery is drawn in grey, and each level's palette colours it.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

ASSETS = Path(__file__).resolve().parent.parent / "assets"
ZOOM = 4  # shapes are drawn this much larger, then shrunk, for smooth edges
WIDTH, CAVE_HEIGHT, FLOOR_HEIGHT = 288, 404, 108
RIPPLES, SQUEEZES = 12, 4  # the hero's poses: every ripple at every squeeze
TEAL = (70, 255, 225)

Array = NDArray[Any]


def grid(width: int, height: int) -> tuple[Array, Array]:
    """The x and y, in final pixels, of every enlarged pixel."""
    y, x = (np.mgrid[: height * ZOOM, : width * ZOOM] + 0.5) / ZOOM
    return x, y


def shrink(picture: Array) -> Array:
    small = {"fx": 1 / ZOOM, "fy": 1 / ZOOM, "interpolation": cv2.INTER_AREA}
    return np.asarray(cv2.resize(picture.astype(np.float32), None, **small))  # type: ignore[call-overload]


def blur(picture: Array, pixels: float) -> Array:
    return np.asarray(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), pixels * ZOOM))


def bell(distance: Array, width: float) -> Array:
    return np.asarray(np.exp(-((distance / width) ** 2)))


def tint(amount: Array, colour: ArrayLike) -> Array:
    return np.asarray(amount[..., None] * np.asarray(colour, np.float32))


def mix(under: Array, colour: ArrayLike, amount: Array) -> Array:
    return np.asarray(under + (np.asarray(colour) - under) * np.clip(amount, 0, 1)[..., None])


def corners(points: ArrayLike) -> list[Array]:
    return [np.rint(np.asarray(points) * ZOOM).astype(np.int32)]


def cut_out(picture: Array, mask: Array, glint: ArrayLike) -> Array:
    """RGBA. Outer corners glint, so that even one of them shows in the 80 x 80 frame."""
    around = np.pad(mask, 1)
    corner = ~(around[:-2, 1:-1] & around[2:, 1:-1]) & ~(around[1:-1, :-2] & around[1:-1, 2:])
    picture = np.where(corner[..., None], np.maximum(picture, glint), picture)
    return np.asarray(np.dstack([picture, np.full(mask.shape, 255)]) * mask[..., None])


def hero(ripple: float, squeeze: float, milkiness: float = 0) -> Array:
    """A comb jelly. Its body squeezes inside a still outer skin, so all poses share one mask."""
    x, y = grid(34, 24)
    front = np.sqrt(np.clip(1 - ((x - 19) / 15.05) ** 2, 0, 1))
    tail = 1 - np.abs((19 - x) / 19.8) ** 1.7
    across = (y - 12) / (12.0 * np.where(x > 19, front, tail) + 1e-6)  # -1 to 1, top to bottom
    mask = shrink(np.abs(across) < 1) > 0.5
    depth = cv2.distanceTransform(np.pad(np.abs(across) < 1, 1).astype(np.uint8), cv2.DIST_L2, 5)
    depth = depth[1:-1, 1:-1] / ZOOM
    body = across / (1 - 0.42 * squeeze)

    paint = mix(tint(np.ones_like(x), (58, 26, 128)), (132, 76, 226), bell(body, 0.9) * x / 30)
    heart = bell(np.hypot((x - 22 - squeeze) / (1.7 + squeeze / 2), y - 12), 3.2)
    paint += tint(heart, (150, 110, 60)) * (0.9 + squeeze)
    wave = (0.5 + 0.5 * np.cos(2 * np.pi * (x / 17 + ripple))) ** 2
    beads = 0.7 + 0.3 * np.cos(x * 2 * np.pi / 3)
    hue = 2 * np.pi * (x / 34 + ripple)
    rainbow = np.dstack([150 + 105 * np.cos(hue), 225 - 30 * np.cos(hue), 235 + 20 * np.sin(hue)])
    for row in (-0.68, -0.25, 0.25, 0.68):
        ends = np.clip(depth - 1, 0, 1)
        paint = mix(paint, rainbow, bell(body - row, 0.085) * beads * ends * (0.4 + 1.1 * wave))
    paint = mix(paint, (238, 214, 255), np.full_like(x, milkiness))
    paint = mix(paint, (208, 164, 255), 1.15 * bell(depth, 1.3))
    return cut_out(shrink(paint), mask, (200, 156, 255))


def spire(seed: int) -> Array:
    """A cluster of basalt columns, 52 x 320, with the face that bounds the gate at the top."""
    random = np.random.default_rng(seed)
    x, y = grid(52, 320)
    paint = tint(np.ones_like(x), (22, 28, 42))
    veins = np.zeros(x.shape, np.float32)
    edges = [0, *(np.array([12, 26, 39]) + random.integers(-3, 4, 3)), 52]
    # Short columns stand in front of long ones. Each shows two faces and a slanted end.
    columns = [(left, right, -8.0) for left, right in pairwise(edges)]
    for top in np.arange(20, 320, 15.0):
        left = (top * 2.1 + random.uniform(-6, 6)) % 50 - 5
        columns.append((left, left + random.uniform(12, 19), top + random.uniform(-6, 6)))
    for left, right, top in columns:
        ridge = left + (right - left) * random.uniform(0.35, 0.65)
        slant, tone = random.uniform(-4, 4), random.uniform(0.78, 1.2)
        a, b, c = (left, top + slant), (ridge, top + 5), (right, top - slant)
        outline = [(left, 330), a, (left + right - ridge, top - 5), c, (right, 330)]
        cv2.polylines(paint, corners(outline), False, (14, 19, 30), 2 * ZOOM)
        faces = {
            (68, 82, 110): [a, b, (ridge, 330), (left, 330)],
            (39, 47, 70): [b, c, (right, 330), (ridge, 330)],
            (98, 126, 150): [a, b, c, outline[2]],
        }
        for colour, face in faces.items():
            cv2.fillPoly(paint, corners(face), [tone * channel for channel in colour])
        cv2.polylines(paint, corners([a, b, (ridge, 330)]), False, (100, 124, 152), ZOOM // 2)
    for start, length in ((edges[1], 9), (edges[3], 22), (edges[2], 4)):
        steps = np.c_[random.uniform(-7, 7, length), random.uniform(8, 22, length)]
        path = np.vstack([(start, 0), np.cumsum(steps, axis=0) + np.array([start, 0])])
        path[:, 0] = 26 + 22 * np.sin((path[:, 0] - 26) / 22)
        for index, (here, there) in enumerate(pairwise(path)):
            strength = 1 - 0.6 * index / length
            cv2.polylines(veins, corners([here, there]), False, strength, ZOOM - 1)
            if index % 2:
                twig = here + np.array([random.uniform(-9, 9), random.uniform(4, 10)])
                cv2.polylines(veins, corners([here, twig]), False, 0.7 * strength, ZOOM // 2)
    paint *= (0.72 + 0.4 * bell(y, 130))[..., None]
    paint += tint(1.1 * blur(veins, 2.2) + 0.3 * np.exp(-y / 9), TEAL) * 0.8
    paint = mix(mix(paint, TEAL, veins), (170, 255, 240), 1.1 * bell(y, 1.4))

    mask = np.ones((320, 52), bool)
    for side in (mask, mask[:, ::-1]):
        row = int(random.integers(30, 75))
        while row < 320:
            length = int(random.integers(14, 40))
            side[row : row + length, : random.choice([0, 1, 2, 2])] = False
            row += length
    picture = shrink(paint)
    inner = cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=0)
    picture = np.where(inner[..., None], picture, np.maximum(picture, (52, 76, 100)))
    return cut_out(picture, mask, (110, 190, 195))


def spore() -> Array:
    x, y = grid(20, 20)
    radius = np.hypot(x - 10, y - 10)
    paint = mix(tint(np.ones_like(x), (52, 160, 30)), (190, 255, 70), 1.15 * bell(radius, 6.4))
    paint = mix(paint, (150, 240, 70), bell(radius - 9.7, 1.1))
    for dx, dy, size in ((0, 0, 3), (-4.4, -3.8, 1.3), (5.2, -2, 1), (-1.6, 5.6, 1), (4, 4.2, 0.8)):
        paint = mix(paint, (250, 255, 190), 1.3 * bell(np.hypot(x - 10 - dx, y - 10 - dy), size))
    return cut_out(shrink(paint), shrink(radius < 9.7) > 0.5, (150, 230, 60))


def urchin() -> Array:
    x, y = grid(20, 20)
    radius, angle = np.hypot(x - 10, y - 10), np.arctan2(y - 10, x - 10)
    spine = 1 - np.abs((angle * 12 / np.pi + 1) % 2 - 1)  # 1 along each of twelve spines
    paint = mix(tint(np.ones_like(x), (226, 24, 56)), (255, 128, 96), spine**2 * radius / 7)
    paint = mix(paint, (120, 6, 44), 1.2 * bell(radius, 3.2))
    paint = mix(paint, (255, 200, 160), 1.2 * bell(radius, 1.2))
    return cut_out(shrink(paint), shrink(radius < 6 + 5.6 * spine) > 0.5, (255, 128, 110))


def plume(rise: float) -> Array:
    """Bubbles over a hot crack in the floor. As `rise` goes from 0 to 1 they come full circle."""
    random = np.random.default_rng(4)
    x, y = grid(36, CAVE_HEIGHT)
    paint, mask = np.zeros((*x.shape, 3)), np.zeros(x.shape, bool)
    for number in range(11):
        size, lane, sway = random.uniform(2.2, 4.8), (number * 0.382) % 1, random.uniform(0, 6)
        for height in np.arange(-96, CAVE_HEIGHT, 96) + 96 * (number / 11 + rise):
            spread = np.clip(0.25 + height / 130, 0, 1)
            centre = 18 + spread * (22 * lane - 11 + 2 * np.sin(height / 17 + sway))
            dx, dy = x - centre, y - CAVE_HEIGHT + height
            reach = np.hypot(dx, dy) / (size * (0.5 + spread / 2))
            inside = reach < 1
            shine = np.maximum(reach**3, bell(np.hypot(dx + size / 3, dy + size / 3), size / 3))
            skin = mix(np.array([255, 176, 96]), (176, 220, 255), np.array(height / 110))
            paint[reach < 1.4] = mix(np.array([40, 74, 130]), skin, shine[reach < 1.4])
            mask |= inside
    crack = CAVE_HEIGHT - y < 4.5 * bell(x - 18, 12)
    paint[CAVE_HEIGHT - y < 6] = (255, 186, 96)
    return cut_out(shrink(paint), shrink(mask | crack) > 0.5, (130, 172, 205))


def waves(x: Array, period: int, counts: range, random: np.random.Generator) -> Array:
    """Smooth noise of about unit size that repeats every `period`."""
    parts = (np.sin(2 * np.pi * (n * x / period + random.random())) / n**0.7 for n in counts)
    return np.asarray(sum(parts) * counts[0] ** 0.7 / 2)


def rock(width: int, count: int, reach: float, seed: int) -> Array:
    """Hanging and standing rock that repeats every `width`. Alpha is its shape."""
    random = np.random.default_rng(seed)
    x, y = grid(width, CAVE_HEIGHT)
    light, solid = np.zeros(x.shape), np.zeros(x.shape, bool)
    for depth in (y, CAVE_HEIGHT - y):
        for number in random.permutation(count):
            centre = (number + random.uniform(0, 0.8)) * width / count
            length = reach * random.uniform(0.25, 1)
            ledges = waves(depth[:, :1], 300, range(3, 24, 2), random)
            half = (9 + length / 7) * np.clip(1 - depth / length, 0, 1) ** 1.25 * (1 + ledges / 6)
            side = ((x - centre + ledges + width / 2) % width - width / 2) / (half + 1e-6)
            inside = np.abs(side) < 1
            shade = 0.5 + 0.3 * (side < -0.25 + ledges / 5) + 0.2 * depth / length
            light, solid = np.where(inside, shade, light), solid | inside
        bank = depth < reach / 7 + 9 * waves(x[:1], width, range(2, 20), random)
        light, solid = np.where(bank, 0.45, light), solid | bank
    grey = shrink(np.where(solid, light, 0.6)) * 255
    return np.dstack([grey, grey, grey, shrink(solid) * 255])


def specks() -> Array:
    """Drifting motes, some near enough to be out of focus. It repeats both ways."""
    random = np.random.default_rng(2)
    y, x = np.mgrid[:CAVE_HEIGHT, : 2 * WIDTH]
    light = np.zeros(x.shape)
    for size in [*random.uniform(0.6, 1.3, 170), *random.uniform(2, 4.5, 22)]:
        dx = (x - random.uniform(0, 2 * WIDTH)) % (2 * WIDTH) - WIDTH
        dy = (y - random.uniform(0, CAVE_HEIGHT)) % CAVE_HEIGHT - CAVE_HEIGHT / 2
        light += bell(np.hypot(dx, dy), size) * random.uniform(0.3, 1) / max(size * 0.8, 1)
    return np.dstack([light * 255] * 3 + [np.full(x.shape, 255)])


def floor() -> Array:
    """Dark silt in ripples. It repeats every screen."""
    random = np.random.default_rng(7)
    x, y = grid(WIDTH, FLOOR_HEIGHT)
    paint = tint(np.ones_like(x), (40, 44, 66))
    for level in (5, 12, 21, 32, 46):
        below = y - level - (1.5 + level / 12) * waves(x[:1], WIDTH, range(2, 9), random)
        crest = tint(0.62 + 0.55 * np.exp(-np.abs(below) / 3), (36, 40, 62)) * (1 - level / 90)
        paint = np.where(below[..., None] > 0, crest, paint)
    paint = mix(mix(paint, (8, 9, 18), (y - 30) / 42), (74, 92, 122), bell(y, 1.3))
    grain = 1 + random.normal(0, 0.07, (FLOOR_HEIGHT, WIDTH, 1)) * shrink(bell(y, 50))[..., None]
    return np.dstack([shrink(paint) * grain, np.full((FLOOR_HEIGHT, WIDTH), 255)])


def polyps(sway: float) -> Array:
    """The light of the polyps that grow in the silt, to be added to the floor."""
    random = np.random.default_rng(5)
    light = np.zeros((64 * ZOOM, 3 * WIDTH * ZOOM), np.float32)
    for number in range(11):
        root = np.array([WIDTH + (number + random.random()) * WIDTH / 11, random.uniform(24, 54)])
        beat = 2 * np.pi * (sway + random.random())
        for lean in np.linspace(-0.8, 0.8, random.integers(3, 6)):
            length = random.uniform(0.22, 0.42) * root[1] + 2
            along = np.linspace(0, 1, 6)[:, None]
            bend = (lean + 0.22 * np.sin(beat + lean)) * along**1.7
            stalk = corners(root + length * np.hstack([bend, -along]))
            cv2.polylines(light, stalk, False, 0.3, ZOOM - 1)
            tip = 0.78 + 0.22 * np.sin(beat + 2 * lean)
            cv2.circle(light, stalk[0][-1].tolist(), int(root[1] / 10) + 2, tip, cv2.FILLED)
    grey = shrink(light + 1.1 * blur(light, 3.5)).reshape(64, 3, WIDTH).sum(axis=1) * 255
    return np.dstack([grey, grey, grey, np.full(grey.shape, 255)])


def main() -> None:
    poses = [(r / RIPPLES, s / (SQUEEZES - 1)) for s in range(SQUEEZES) for r in range(RIPPLES)]
    pictures = {
        "hero": hero(0, 0, milkiness=0.72),  # as bright as it is with its glow, for the cameras
        "hero_poses": np.hstack([hero(*pose) for pose in poses]),
        "spire_roof": spire(11)[::-1],
        "spire_floor": spire(3),
        "spore": spore(),
        "urchin": urchin(),
        "plume": np.hstack([plume(step / 16) for step in range(16)]),
        "rock_far": rock(WIDTH, 8, 250, seed=1),
        "rock_near": rock(2 * WIDTH, 8, 190, seed=6),
        "specks": specks(),
        "floor": floor(),
        "polyps": np.hstack([polyps(step / 12) for step in range(12)]),
    }
    for name, picture in pictures.items():
        rgba = np.clip(np.rint(picture), 0, 255).astype(np.uint8)
        best = [cv2.IMWRITE_PNG_COMPRESSION, 9]
        _, png = cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA), best)
        (ASSETS / f"{name}.png").write_bytes(png.tobytes())


if __name__ == "__main__":
    main()
