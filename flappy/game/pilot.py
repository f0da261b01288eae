"""The perfect pilot: which states can still be survived, whatever gaps follow.

It is for diagnosis and display. No learner imports it. It knows no physics of its own: it
learns what each action does by putting a batch of real games in every state and stepping them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flappy.game import rules
from flappy.game.batch import Bools, Ints
from flappy.game.game import Game
from flappy.game.spires import CURRENT, NEXT, PipeElement

_HEIGHTS = rules.FLOOR_Y - rules.HERO_HEIGHT
_SPEEDS = rules.MAX_SPEED - rules.PULSE_SPEED + 1
_GAPS = len(rules.GAP_TOPS)  # eight, so one bit for each fills a byte
_DEAD = _HEIGHTS * _SPEEDS  # the hero state after hitting the floor or the roof


class Situation(NamedTuple):
    """All that decides a game's future, bar the gaps still to come. One entry per game."""

    y: Ints
    speed: Ints
    pipe_x: Ints
    next_pipe_x: Ints
    gap_top: Ints
    next_gap_top: Ints

    @classmethod
    def of(cls, game: Game) -> "Situation":
        hero, pipes = game.hero, game.pipes
        return cls(*np.array([hero.y, hero.speed, *pipes.x.T[CURRENT:], *pipes.y.T[CURRENT:]]))


class Pilot:
    """Backward induction over (spire positions, hero, current gap, next gap)."""

    def __init__(self, gap: int) -> None:
        self._moves = _hero_moves()
        positions, following, self._spawns = _pipe_cycle()
        self._phases = np.zeros((rules.FIRST_SPIRES_X[1] + 1,) * 2, np.int16)
        self._phases[tuple(np.array(positions).T)] = range(len(positions))
        clear = {x: _clear_after_step(x, gap) for x in {x for x, _ in positions}}

        # Bit k of arrival[phase, hero, gap]: stepping out of `phase` into that hero state is
        # survivable when the next gap is number k. Assume all are; strike out until stable.
        self._arrival = np.full((len(positions), _DEAD + 1, _GAPS), 0xFF, np.uint8)
        changed = True
        while changed:
            changed = False
            for phase in reversed(range(len(positions))):
                later = self._arrival[following[phase]]
                safe = later.take(self._moves[0], 0) | later.take(self._moves[1], 0)
                if self._spawns[phase]:
                    # The next gap becomes the current one, and any gap may come after it.
                    safe = np.packbits(safe == 0xFF, axis=1, bitorder="little")
                arrival = safe * clear[positions[phase][0]]
                changed |= not np.array_equal(arrival, self._arrival[phase])
                self._arrival[phase] = arrival

    def safe_actions(self, now: Situation) -> Bools:
        """Whether waiting (column 0) and pulsing (column 1) keep each hero survivable."""
        gap, next_gap = np.searchsorted(rules.GAP_TOPS, [now.gap_top, now.next_gap_top])
        phase = self._phases[now.pipe_x, now.next_pipe_x]
        bits = self._arrival[phase, self._moves[:, _hero_state(now.y, now.speed)], gap]
        return np.asarray((bits >> next_gap) & 1, bool).T

    def act(self, game: Game) -> Ints:
        """Pulse only when waiting would be fatal."""
        return (~self.safe_actions(Situation.of(game))[:, 0]).astype(np.int64)


@cache
def pilot(gap: int = rules.GAP) -> Pilot:
    return Pilot(gap)


def pilot_applies(game: Game) -> bool:
    """Whether still spires are all that is registered. The pilot knows nothing else."""
    return [type(element) for element in game.elements] == [PipeElement]


def _hero_state(y: Ints, speed: Ints) -> Ints:
    return np.where((y >= 0) & (y < _HEIGHTS), y * _SPEEDS + speed - rules.PULSE_SPEED, _DEAD)


def _hero_moves() -> Ints:
    """The hero state that follows, by [action, hero state], with no spire near."""
    moves = np.full((2, _DEAD + 1), _DEAD)
    for action in (0, 1):
        game = Game(_DEAD)
        game.hero.y[:], speeds = np.divmod(np.arange(_DEAD), _SPEEDS)
        game.hero.speed[:] = speeds + rules.PULSE_SPEED
        _, crashed = game.step(np.full(_DEAD, action))
        moves[action, :_DEAD] = np.where(crashed, _DEAD, _hero_state(game.hero.y, game.hero.speed))
    return moves


def _pipe_cycle() -> tuple[list[tuple[int, int]], list[int], list[bool]]:
    """Every pair of spire positions, the number of the pair after it, and whether one spawns."""
    game = Game()
    positions: list[tuple[int, int]] = []
    spawns = []
    while (now := (int(game.pipes.x[0, CURRENT]), int(game.pipes.x[0, NEXT]))) not in positions:
        positions.append(now)
        game.hero.y[:] = rules.HERO_START_Y
        spawns.append(bool(game.control.notify(np.zeros(1)).spawn))
    return positions, [*range(1, len(positions)), positions.index(now)], spawns


def _clear_after_step(pipe_x: int, gap: int) -> NDArray[np.bool_]:
    """By [hero state, gap]: whether a hero arriving there, as the spire leaves `pipe_x`, lives."""
    game = Game(_HEIGHTS * _GAPS, gap=gap)
    game.hero.y[:] = np.arange(_HEIGHTS).repeat(_GAPS)
    game.hero.speed[:] = -rules.GRAVITY  # so that it hangs still for this frame
    game.pipes.x[:, CURRENT] = pipe_x
    game.pipes.y[:, CURRENT] = np.tile(rules.GAP_TOPS, _HEIGHTS)
    _, crashed = game.step(np.zeros(game.games))
    clear = ~crashed.reshape(_HEIGHTS, _GAPS).repeat(_SPEEDS, axis=0)
    return np.vstack([clear, np.zeros(_GAPS, bool)])
