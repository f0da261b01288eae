"""The basalt spires, and the gates between them."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from flappy.game import rules, sprites
from flappy.game.batch import Chosen, Floats, Ints, look_up, read
from flappy.game.elements import Element, Flags, Look
from flappy.game.hero import Hero

if TYPE_CHECKING:
    from flappy.game.game import Game

# The columns of the fields. Only the current pair of spires can touch the hero.
PASSED, CURRENT, NEXT = range(3)
FIRST_NUMBERS = np.arange(3)[:, None]
# The current pair's x when its middle is at the hero's.
_GATE_X = rules.HERO_X + (rules.HERO_WIDTH - rules.SPIRE_WIDTH) // 2
_STEP, _HEIGHT = np.array(-rules.SCROLL_SPEED), np.array(rules.SPIRE_HEIGHT)


def shift(field: Ints | Floats, which: Ints, newest: ArrayLike) -> None:
    """Forget the PASSED column of the chosen games, and add a NEXT one."""
    field[which, :NEXT] = field[:, CURRENT:][which]
    field[:, NEXT][which] = newest


class PipeElement(Element):
    """Three pairs of spires: PASSED, CURRENT and NEXT. `y` is the top of the gate."""

    tops = np.array(rules.GAP_TOPS)

    def __init__(self) -> None:
        super().__init__(sprites.spire_pair(rules.GAP), [-rules.SPIRE_WIDTH, *rules.FIRST_SPIRES_X])
        self.number: Ints = np.array(NEXT)  # the NEXT gate's place in its course

    def join(self, game: "Game", stream: int = 0) -> None:
        super().join(game, stream)
        self.sprite = sprites.spire_pair(game.gap)
        # The place in the flattened contact table for a gate at (0, 0) and a hero at y = 0.
        self._stride = self.sprite.contact.shape[2]
        self._origin = (rules.HERO_X + rules.HERO_WIDTH) * self._stride
        self._origin += rules.HERO_HEIGHT + rules.SPIRE_HEIGHT

    def top(self, which: Chosen, number: Ints) -> Ints:
        """Where the top of any gate of the course is as the hero passes through."""
        return self.tops.take((self.random(which, number) * len(self.tops)).astype(np.int64))

    def favour_extremes(self, share: float) -> None:
        """From now on, put this share of the gates at the highest or the lowest place."""
        extremes = np.repeat([self.tops.min(), self.tops.max()], round(50 * share * len(self.tops)))
        self.tops = np.concatenate([self.tops.repeat(100 - round(100 * share)), extremes])

    def restart(self, which: Chosen) -> None:
        super().restart(which)
        self.y[which] = self.top(which, FIRST_NUMBERS).T

    def advance(self) -> None:
        self.move(dx=_STEP)

    def update(self, player: Hero) -> Flags:
        self.advance()
        x, top = read(self.x[:, CURRENT]), read(self.y[:, CURRENT])
        # `touching` for one copy. Spires span the cave, so only x can be beyond the table.
        index = self._origin - x * self._stride + read(player.y) - top
        crashed = self.touch(player, look_up(self.sprite.contact, index))
        scored = (x <= _GATE_X) & (x > _GATE_X - rules.SCROLL_SPEED)
        return Flags(False if crashed is None else crashed, x < rules.SPAWN_BELOW_X, scored)

    def spawn(self, which: Ints) -> None:
        self.number[which] = number = self.number[which] + 1
        shift(self.x, which, rules.SPAWN_X)
        shift(self.y, which, self.top(which, number))

    def look(self) -> Look:
        return Look(0, self.x, self.y - _HEIGHT)


class TidalSpires(PipeElement):
    """Gates that rise and fall, each at its own pace."""

    tops = np.arange(115, 160, 5)
    periods = (80, 130)  # frames, shortest and longest

    def __init__(self, swing: int = 28) -> None:
        super().__init__()
        self.swing = swing  # pixels either way
        self.middle = np.zeros(3)  # the height that each gate swings about
        self.pace = np.zeros(3)  # radians for each pixel that it drifts
        self.phase = np.zeros(3)

    def restart(self, which: Chosen) -> None:
        super().restart(which)
        waves = self._waves(which, FIRST_NUMBERS)
        self.middle[which], self.pace[which], self.phase[which] = (part.T for part in waves)
        self._sway(which)

    def advance(self) -> None:
        super().advance()
        self._sway(slice(None))

    def spawn(self, which: Ints) -> None:
        super().spawn(which)
        waves = self._waves(which, self.number[which])
        for field, newest in zip((self.middle, self.pace, self.phase), waves, strict=True):
            shift(field, which, newest)
        self._sway(which)

    def _waves(self, which: Chosen, number: Ints) -> tuple[Floats, Floats, Floats]:
        """Each wave is at its gate's `top` as the hero passes, so no gate is out of reach."""
        period = np.interp(self.random(which, number, draw=1), (0, 1), self.periods)
        phase = 2 * np.pi * self.random(which, number, draw=2)
        middle = self.top(which, number) - self.swing * np.sin(phase)
        return middle, 2 * np.pi / (period * rules.SCROLL_SPEED), phase

    def _sway(self, which: Chosen) -> None:
        angle = self.phase[which] + self.pace[which] * (self.x[which] - _GATE_X)
        self.y[which] = np.rint(self.middle[which] + self.swing * np.sin(angle))
