"""A resizable window that shows one picture at a time."""

import os

import pygame

from flappy.errors import FlappyError
from flappy.game import scene
from flappy.quiet import quietly

_INVISIBLE_DRIVERS = ("offscreen", "dummy")


def require_display() -> None:
    """Refuse to draw where nobody can see, unless the user chose an invisible driver."""
    try:
        with quietly():
            pygame.display.init()
    except pygame.error as error:
        raise FlappyError(f"no display to open a window on ({error})") from None
    driver = pygame.display.get_driver()
    if driver in _INVISIBLE_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER"):
        raise FlappyError("no display to open a window on; `eval` and `record` need none")


def asks_to_close(event: pygame.event.Event) -> bool:
    escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
    return escape or event.type == pygame.QUIT


def _window() -> pygame.Surface:
    window = pygame.display.get_surface()
    assert window
    return window


class Screen:
    def __init__(self, title: str = "Gloamdeep") -> None:
        require_display()
        pygame.display.set_caption(title)
        self._clock = pygame.time.Clock()
        self._picture_size: tuple[int, int] | None = None

    @property
    def fps(self) -> float:
        return self._clock.get_fps()

    def events(self) -> list[pygame.event.Event]:
        return pygame.event.get()

    def show(self, picture: pygame.Surface) -> None:
        """Show `picture` as large as fits, keeping its proportions."""
        if picture.get_size() != self._picture_size:
            self._reshape(picture)
        window = _window()
        place = picture.get_rect().fit(window.get_rect())
        if place.size != picture.get_size():
            picture = pygame.transform.smoothscale(picture, place.size)
        window.fill(scene.INK)
        window.blit(picture, place)
        pygame.display.flip()

    def wait(self, fps: float) -> None:
        """Sleep until the next frame is due."""
        self._clock.tick(fps)

    def close(self) -> None:
        pygame.display.quit()

    def _reshape(self, picture: pygame.Surface) -> None:
        """Fit the window to a picture of a new size, at the zoom the user has chosen."""
        zoom = 1.0
        if self._picture_size:
            zoom = _window().get_height() / self._picture_size[1]
        width, height = self._picture_size = picture.get_size()
        pygame.display.set_mode((round(width * zoom), round(height * zoom)), pygame.RESIZABLE)
