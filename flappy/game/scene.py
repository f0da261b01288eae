"""The game as people see it: scenery, a tilting bird and the score. Agents never see this."""

from functools import cache

import numpy as np
import pygame

from flappy.game import rules, sprites
from flappy.game.elements import Bird
from flappy.game.game import Game

Colour = tuple[int, int, int]
WHITE: Colour = (255, 255, 255)
INK: Colour = (34, 40, 68)


def to_surface(image: sprites.Image) -> pygame.Surface:
    """A height x width RGB or RGBA array as a surface."""
    height, width, channels = image.shape
    return pygame.image.frombytes(
        image.tobytes(), (width, height), "RGB" if channels == 3 else "RGBA"
    )


def to_array(surface: pygame.Surface) -> sprites.Image:
    pixels = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3)


def write(
    surface: pygame.Surface, text: str, size: int, colour: Colour = WHITE, **place: tuple[int, int]
) -> None:
    """Draw outlined text. `place` is an attribute of its rectangle, such as `center=(x, y)`."""
    shadow = _font(size).render(text, True, INK)
    rectangle = shadow.get_rect(**place)
    edge = 1 + size // 40
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        surface.blit(shadow, rectangle.move(dx * edge, dy * edge))
    surface.blit(_font(size).render(text, True, colour), rectangle)


def paint(game: Game, index: int = 0, best: int | None = None) -> pygame.Surface:
    """One game of the batch, with its score."""
    pipes = [(x, y) for _, x, y in game.pipes.placements(index)]
    surface = landscape(pipes, game.gap, int(game.bird.age[index]) * rules.PIPE_SPEED)
    paint_bird(surface, game.bird, index)
    write(surface, str(game.score[index]), 60, center=(rules.WIDTH // 2, 48))
    if best is not None:
        write(surface, f"best {best}", 22, topright=(rules.WIDTH - 8, 8))
    return surface


def landscape(pipes: list[tuple[int, int]], gap: int, distance: int = 0) -> pygame.Surface:
    """Sky, pipes at the given corners, and the ground scrolled by `distance`."""
    surface = pygame.Surface((rules.WIDTH, rules.HEIGHT))
    surface.blit(_backdrop("scenery"), (0, 0))
    for corner in pipes:
        surface.blit(_pipes(gap), corner)
    ground = _backdrop("ground")
    surface.blit(ground, (-(distance % (ground.get_width() - rules.WIDTH)), rules.GROUND_Y))
    return surface


def paint_bird(
    surface: pygame.Surface,
    bird: Bird,
    index: int,
    opacity: int = 255,
    shift: tuple[int, int] = (0, 0),
) -> None:
    picture = _tilted_bird(bird.pose(index), int(bird.speed[index]), opacity)
    x = rules.BIRD_X + rules.BIRD_WIDTH // 2 + shift[0]
    y = int(bird.y[index]) + rules.BIRD_HEIGHT // 2 + shift[1]
    surface.blit(picture, picture.get_rect(center=(x, y)))


@cache
def _tilted_bird(pose: int, speed: int, opacity: int) -> pygame.Surface:
    level = to_surface(sprites.bird_poses()[pose])
    tilted = pygame.transform.rotozoom(level, min(25, -4 * speed), 1)
    tilted.fill((*WHITE, opacity), special_flags=pygame.BLEND_RGBA_MULT)
    return tilted


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # other environments call pygame.quit() on closing
    return pygame.font.Font(None, size)


@cache
def _backdrop(name: str) -> pygame.Surface:
    return to_surface(sprites.load(name)[..., :3])


@cache
def _pipes(gap: int) -> pygame.Surface:
    return to_surface(sprites.pipe_pair(gap))
