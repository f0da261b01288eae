"""The game as people see it: whatever is registered, with scenery, glow, sparks and the gauge.

Every picture is a function of the game's state alone.
"""

import math
from functools import cache, lru_cache

import cv2
import numpy as np
import pygame

from flappy.game import rules, scenery, sprites
from flappy.game.game import Game
from flappy.game.scenery import Colour as Colour
from flappy.game.sprites import Image, Sprite

WHITE: Colour = (232, 238, 255)
DIM: Colour = (128, 138, 172)
INK: Colour = (8, 9, 18)
SCATTER_FRAMES = 30  # how long the hero's light takes to go out

_VIOLET: Colour = (170, 110, 255)
_SPARKS: tuple[Colour, ...] = (_VIOLET, (120, 230, 255), (255, 170, 240), (220, 210, 255))
_PICKUP: Colour = (200, 255, 110)
_RIPPLES, _SQUEEZES, _SWAYS = 12, 4, 12  # poses, as tools/make_art.py lays them out
_GLOW = 20  # how far a sprite's glow reaches
_CAVE = pygame.Rect(0, 0, rules.WIDTH, rules.FLOOR_Y)
_GAUGE_Y, _GAUGE_MARGIN, _GAUGE_MARKS = 474, 16, 25
_NAME_LETTERS = 14  # as much of a level's name as fits
_CHANCE = np.random.default_rng(0).random((256, 3)).tolist()  # for sparks, which hold no state


def to_surface(image: Image) -> pygame.Surface:
    """A height x width RGB or RGBA array as a surface."""
    height, width, channels = image.shape
    order = cv2.COLOR_RGB2BGRA if channels == 3 else cv2.COLOR_RGBA2BGRA
    # SDL blits quickly only between surfaces whose bytes are in the same order.
    surface = pygame.Surface((width, height), pygame.SRCALPHA if channels == 4 else 0, 32)
    cv2.cvtColor(image, order, np.asarray(surface.get_view("0")).reshape(height, width, 4))
    return surface


def to_array(surface: pygame.Surface) -> Image:
    pixels = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3)


def write(
    surface: pygame.Surface, text: str, size: int, colour: Colour = WHITE, **place: tuple[int, int]
) -> None:
    """Draw outlined text. `place` is an attribute of its rectangle, such as `center=(x, y)`."""
    shadow = _font(size).render(text, True, INK)
    rectangle = shadow.get_rect(**place)
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        surface.blit(shadow, rectangle.move(dx, dy))
    surface.blit(_font(size).render(text, True, colour), rectangle)


def paint(
    game: Game, index: int = 0, best: int | None = None, since_crash: int = 0
) -> pygame.Surface:
    """One game of the batch. If it has crashed, that was `since_crash` frames ago."""
    surface = paint_cave(game, index, since_crash)
    if game.crashed[index]:
        paint_scatter(surface, game, index, since_crash)
    else:
        paint_hero(surface, game, index)
    paint_gauge(surface, game, index, best)
    return surface


def paint_cave(game: Game, index: int = 0, since_crash: int = 0) -> pygame.Surface:
    """Scenery, elements and floor, in the hero's light."""
    palette, age = game.level.palette, int(game.hero.age[index])
    surface = pygame.Surface((rules.WIDTH, rules.HEIGHT), 0, 32)
    moment = int(scenery.moments(game.keys, game.hero.age)[index])
    surface.blit(to_surface(scenery.backdrop(palette, moment)), (0, 0))

    placed = [(e.sprite, *place) for e in game.elements for place in e.placements(index)]
    for sprite, x, y, pose in placed:
        surface.blit(_picture(sprite, pose), (x, y))
    surface.set_clip(_CAVE)
    for sprite, x, y, pose in placed:
        _add(surface, _glow(sprite, pose), x - _GLOW, y - _GLOW)
    surface.set_clip(None)

    floor = _floor(palette.life, (age + since_crash) // 4 % _SWAYS)
    for tile in (0, rules.WIDTH):
        surface.blit(floor, (tile - age * rules.SCROLL_SPEED % rules.WIDTH, rules.FLOOR_Y))

    fading = 1 - since_crash / SCATTER_FRAMES if game.crashed[index] else 1
    flare = max(0, 1 - _since_pulse(game, index) / 8)
    _light(surface, _middle(game, index), 120, _VIOLET, (0.2 + 0.08 * flare) * fading)
    return surface


def paint_hero(surface: pygame.Surface, game: Game, index: int = 0) -> None:
    """The hero, with its sparks and the ring of a pickup."""
    hero, (x, y) = game.hero, _middle(game, index)
    age, since = int(hero.age[index]), _since_pulse(game, index)
    if since < 18:
        # Sparks stay in the water where the pulse shed them.
        risen = sum(range(rules.PULSE_SPEED, int(hero.speed[index]) + 1))
        for spark in range(10):
            a, b, c = _CHANCE[(11 * (age - since) + spark) % len(_CHANCE)]
            spread = 1 - 0.8 ** (since + 1)
            dx = 24 * (a - 0.6) * (1 + spread) - 0.62 * rules.SCROLL_SPEED * since
            place = x + dx, y - risen + 30 * b * spread
            _light(surface, place, 4 + int(4 * c), _SPARKS[spark % 4], 1.6 - since / (5 + 6 * c))
    since_pickup = age - int(hero.collected_at[index])
    if hero.points[index] and since_pickup < 12:
        for ray in range(12):
            angle, reach = ray * math.pi / 6, 42 - 26 * 0.78**since_pickup
            place = x + reach * math.cos(angle), y + reach * math.sin(angle)
            _light(surface, place, 7, _PICKUP, 1.3 - since_pickup / 9)
    _light(surface, (x + 2, y), 40, _VIOLET, 0.5)
    surface.blit(_hero(_hero_pose(game, index), 240), (rules.HERO_X, int(hero.y[index])))


def paint_ghost(
    surface: pygame.Surface,
    game: Game,
    index: int = 0,
    shift: tuple[int, int] = (0, 0),
    opacity: int = 150,
) -> None:
    """Another game's hero, pale and unlit."""
    corner = rules.HERO_X + shift[0], int(game.hero.y[index]) + shift[1]
    surface.blit(_hero(_hero_pose(game, index), opacity, pale=True), corner)


def paint_scatter(
    surface: pygame.Surface, game: Game, index: int, since_crash: int, dx: int = 0
) -> None:
    """The light of a crashed hero, flying apart and going out."""
    (x, y), left = _middle(game, index), 1 - since_crash / SCATTER_FRAMES
    if since_crash < 4:
        body = _hero(_hero_pose(game, index), 240 - 60 * since_crash)
        surface.blit(body, (rules.HERO_X + dx, int(game.hero.y[index])))
    _light(surface, (x + dx, y), 56, (220, 190, 255), 0.9 * 0.72**since_crash)
    for mote, (a, b, c) in enumerate(_CHANCE[:56]):
        reach = b**0.6 * (14 + 74 * (1 - 0.87**since_crash))
        sunk = 0.02 * c * since_crash**2
        angle = 2 * math.pi * a
        place = x + dx + reach * math.cos(angle), y + 0.85 * reach * math.sin(angle) + sunk
        _light(surface, place, 4 + int(5 * c), _SPARKS[mote % 4], 1.9 * left - 0.9 * (1 - c))


def paint_gauge(
    surface: pygame.Surface, game: Game, index: int = 0, best: int | None = None
) -> None:
    """A line along the floor that fills gate by gate, over the score, the level and the best."""
    life, score = game.level.palette.life, int(game.score[index])
    left, right = _GAUGE_MARGIN, rules.WIDTH - _GAUGE_MARGIN
    lap, lit = divmod(score, _GAUGE_MARKS)
    marks = np.linspace(left, right, _GAUGE_MARKS + 1).round().tolist()
    pygame.draw.line(surface, (38, 44, 68), (left, _GAUGE_Y), (right, _GAUGE_Y))
    pygame.draw.line(surface, life, (left, _GAUGE_Y), (marks[lit], _GAUGE_Y))
    for number, x in enumerate(marks):
        tall = 1 if number % 5 else 3
        colour = life if number <= lit else (58, 66, 96)
        pygame.draw.line(surface, colour, (x, _GAUGE_Y - tall), (x, _GAUGE_Y + tall))
    if best and best > score and best // _GAUGE_MARKS == lap:
        _light(surface, (marks[best % _GAUGE_MARKS], _GAUGE_Y), 8, _SPARKS[2], 1)
    _light(surface, (marks[lit], _GAUGE_Y), 12, life, 1)

    tally = _counted(score, "gate")
    if game.offered[index]:
        tally += f"  +{game.points[index]:,}"
    row = _GAUGE_Y + 19
    write(surface, tally, 21, midleft=(left, row))
    notes = [game.level.name[:_NAME_LETTERS]] + ([] if best is None else [f"best {best:,}"])
    write(surface, "  ·  ".join(notes), 18, DIM, midright=(right, row))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _middle(game: Game, index: int) -> tuple[int, int]:
    return rules.HERO_X + rules.HERO_WIDTH // 2, int(game.hero.y[index]) + rules.HERO_HEIGHT // 2


def _since_pulse(game: Game, index: int) -> int:
    """Frames since the last pulse, which the speed tells for as long as it matters."""
    since = int(game.hero.speed[index]) - rules.PULSE_SPEED
    return since if since < game.hero.age[index] else rules.MAX_SPEED - rules.PULSE_SPEED


def _hero_pose(game: Game, index: int) -> int:
    squeeze = max(_SQUEEZES - 1 - _since_pulse(game, index) // 2, 0)
    return squeeze * _RIPPLES + int(game.hero.age[index]) % _RIPPLES


def _add(surface: pygame.Surface, light: pygame.Surface, x: float, y: float) -> None:
    surface.blit(light, (x, y), special_flags=pygame.BLEND_RGB_ADD)


def _light(
    surface: pygame.Surface, at: tuple[float, float], radius: int, colour: Colour, strength: float
) -> None:
    """Add a round, soft light."""
    steps = 64 if radius > 16 else 8  # few enough strengths to keep a picture of each
    if (step := round(strength * steps)) > 0:
        _add(surface, _halo(radius, colour, step / steps), at[0] - radius, at[1] - radius)


@lru_cache(maxsize=512)
def _halo(radius: int, colour: Colour, strength: float) -> pygame.Surface:
    grey = cv2.cvtColor(_falloff(radius), cv2.COLOR_GRAY2RGB)
    return to_surface(np.asarray(cv2.transform(grey, np.diag(colour) * strength / 255), np.uint8))


@cache
def _falloff(radius: int) -> Image:
    across = np.linspace(-1, 1, 2 * radius + 1)
    inside = np.clip(1 - np.hypot(*np.meshgrid(across, across)), 0, 1)
    return np.asarray(255 * inside**2, np.uint8)


@lru_cache(maxsize=256)
def _picture(sprite: Sprite, pose: int) -> pygame.Surface:
    return to_surface(sprite.poses[pose])


@lru_cache(maxsize=256)
def _glow(sprite: Sprite, pose: int) -> pygame.Surface:
    """The bright parts of a sprite, blurred into the water around it."""
    colours = sprite.poses[pose, ..., :3] * sprite.masks[pose, ..., None].astype(np.float32)
    bright = colours * np.clip(colours.max(axis=2, keepdims=True) / 130 - 0.9, 0, 1)
    spread = cv2.GaussianBlur(np.pad(bright, ((_GLOW,), (_GLOW,), (0,))), (0, 0), _GLOW / 3)
    shaded = np.pad(sprite.masks[pose], _GLOW)[..., None]  # so that its own colours still show
    return to_surface((spread * np.where(shaded, 0.25, 0.95)).astype(np.uint8))


@cache
def _hero(pose: int, opacity: int, pale: bool = False) -> pygame.Surface:
    picture = sprites.named("hero_poses", _RIPPLES * _SQUEEZES).poses[pose].copy()
    if pale:
        grey = picture[..., :3].mean(axis=2, keepdims=True)
        picture[..., :3] = np.minimum(grey * np.array([0.95, 1.25, 1.35]), 255)
    picture[..., 3] = np.minimum(picture[..., 3], opacity)
    return to_surface(picture)


@lru_cache(maxsize=64)
def _floor(life: Colour, sway: int) -> pygame.Surface:
    floor = to_surface(sprites.load("floor")[..., :3])
    _add(floor, to_surface(np.hsplit(scenery.tinted("polyps", life), _SWAYS)[sway]), 0, 0)
    return floor


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # other environments call pygame.quit() on closing
    return pygame.font.Font(None, size)
