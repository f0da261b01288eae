"""The interactive window of `display` and `play`."""

import pygame

from flappy.game import scene
from flappy.game.screen import Screen, asks_to_close
from flappy.quiet import quietly
from flappy.viz.audio import Speaker
from flappy.viz.view import View

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
_SPEED_KEYS = {
    **dict.fromkeys((pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS), 1),
    **dict.fromkeys((pygame.K_MINUS, pygame.K_KP_MINUS), -1),
}
_FOOTER_HEIGHT = 54


class Window:
    def __init__(self, view: View, overlay: bool = False) -> None:
        self.view = view
        self.overlay = overlay
        self.paused = False
        self._speed_index = SPEEDS.index(1)
        self._pulse = False  # kept until the next frame is played, however slow the game is
        self._due = 0.0  # frames owed
        self._screen = Screen()
        with quietly():  # ALSA complains at length when there is no audio device
            self.speaker = Speaker(view.game)

    @property
    def speed(self) -> float:
        return SPEEDS[self._speed_index]

    def run(self) -> None:
        """Show the view until the window is closed."""
        try:
            while self.frame():
                self._screen.wait(self.view.fps)
        finally:
            self.speaker.close()
            self._screen.close()

    def frame(self) -> bool:
        """Answer the keys, play what is due and draw. Return whether the window stays open."""
        for event in self._screen.events():
            if asks_to_close(event):
                return False
            self._answer(event)
        self._due += 0 if self.paused else self.speed
        while self._due >= 1:
            self._due -= 1
            events = self.view.advance(self._pulse)
            if self.speed <= 2:  # any faster, the sounds run together
                self.speaker.play(events, self.view.game)
            self._pulse = False
        self._screen.show(self._with_footer(self.view.picture(self.overlay)))
        return True

    def _answer(self, event: pygame.event.Event) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        if clicked or key in (pygame.K_SPACE, pygame.K_UP):
            self._pulse = True
        elif key == pygame.K_p:
            self.paused = not self.paused
        elif key == pygame.K_n:
            self.paused = True
            self._due += 1
        elif key == pygame.K_o:
            self.overlay = not self.overlay
        elif key == pygame.K_m:
            self.speaker.toggle_mute()
        elif key in _SPEED_KEYS:
            self._speed_index = min(max(self._speed_index + _SPEED_KEYS[key], 0), len(SPEEDS) - 1)

    def _with_footer(self, picture: pygame.Surface) -> pygame.Surface:
        width, height = picture.get_size()
        whole = pygame.Surface((width, height + _FOOTER_HEIGHT))
        whole.fill(scene.INK)
        whole.blit(picture, (0, 0))
        state = "paused" if self.paused else f"speed x{self.speed:g}, {self._screen.fps:.0f} fps"
        lines = (
            "   ".join(filter(None, [self.view.keys, state])),
            "P: pause   N: one frame   + and -: speed",
            f"O: overlay   M: {'sound' if self.speaker.muted else 'mute'}   Esc: quit",
        )
        for row, line in enumerate(lines):
            scene.write(whole, line, 18, midtop=(width // 2, height + 5 + 16 * row))
        return whole
