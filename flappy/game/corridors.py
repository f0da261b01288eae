"""What lives in the corridors between one gate and the next: spores, urchins and vents."""

import numpy as np

from flappy.game import rules, sprites
from flappy.game.batch import Bools, Chosen, Ints
from flappy.game.elements import HIDDEN, Element
from flappy.game.hero import Hero
from flappy.game.spires import CURRENT, FIRST_NUMBERS, NEXT, shift

_MIDDLE = 100  # of a corridor, from the left of the spires before it


class InCorridor(Element):
    """One copy after each pair of spires, which must be registered first."""

    def __init__(self, sprite: sprites.Sprite) -> None:
        super().__init__(sprite, y=[HIDDEN] * 3)

    def place(self, which: Chosen, number: Ints) -> Ints:
        """The y of the copy that follows gate `number`, or HIDDEN for none."""
        raise NotImplementedError

    def gates(self, which: Chosen, number: Ints) -> tuple[Ints, Ints]:
        """The tops of the gates at either end of that corridor."""
        before, after = self.game.pipes.top(which, np.array([number, number + 1]))
        return before, after

    def restart(self, which: Chosen) -> None:
        self.x[which] = self.game.pipes.x[which] + (_MIDDLE - self.sprite.width // 2)
        self.y[which] = HIDDEN
        self.y[which, CURRENT:] = self.place(which, FIRST_NUMBERS[CURRENT:]).T

    def gone(self) -> Bools:
        return np.asarray(self.game.pipes.x[:, NEXT] == rules.SPAWN_X)

    def spawn(self, which: Ints) -> None:
        shift(self.x, which, rules.SPAWN_X + _MIDDLE - self.sprite.width // 2)
        shift(self.y, which, self.place(which, self.game.pipes.number[which]))


class Spores(InCorridor):
    """A point in every corridor, above or below the straight way."""

    reach = (52, 64)  # how far from it, least and most

    def __init__(self) -> None:
        super().__init__(sprites.named("spore"))

    def sites(self, which: Chosen, number: Ints) -> tuple[Ints, Ints]:
        """The y of the spore, and of its mirror image across the straight way."""
        before, after = self.gates(which, number)
        straight = (before + after + self.game.gap - self.sprite.height) // 2
        chance = 2 * self.random(which, number) - 1
        aside = np.copysign(np.interp(abs(chance), (0, 1), self.reach), chance).astype(np.int64)
        return straight + aside, straight - aside

    def place(self, which: Chosen, number: Ints) -> Ints:
        return self.sites(which, number)[0]

    def touch(self, hero: Hero, touching: Bools) -> None:
        hero.collect(touching.sum(axis=1))
        self.y[touching] = HIDDEN
        behind = rules.HERO_X - self.sprite.width - self.x
        hero.missed += ((behind >= 0) & (behind < self.drift) & (self.y != HIDDEN)).sum(axis=1)


class Urchins(InCorridor):
    """They sting. Each lies where a spore might have: opposite the corridor's real one."""

    share = 0.7  # of corridors
    steepest = 40  # between gates that differ by more, an urchin could bar the only way

    def __init__(self) -> None:
        super().__init__(sprites.named("urchin"))

    def place(self, which: Chosen, number: Ints) -> Ints:
        before, after = self.gates(which, number)
        present = (self.random(which, number) < self.share) & (abs(after - before) <= self.steepest)
        return np.where(present, self.game.find(Spores).sites(which, number)[1], HIDDEN)


class Vents(InCorridor):
    """Plumes of bubbles that carry the hero up."""

    share = 0.8  # of the corridors that may have one
    steepest = 20  # no hero could sink through a plume to a gate that is lower by more
    lift = 3  # pixels a frame

    def __init__(self) -> None:
        super().__init__(sprites.named("plume", poses=16))

    def place(self, which: Chosen, number: Ints) -> Ints:
        before, after = self.gates(which, number)
        present = (self.random(which, number) < self.share) & (after - before <= self.steepest)
        return np.where(present, 0, HIDDEN)

    def pose(self) -> Ints:
        return self.game.hero.age[:, None] % len(self.sprite.poses)

    def touching(self, hero: Hero) -> Bools:
        """The water between the bubbles rises too: it is enough that the hero's middle is in it."""
        inside = rules.HERO_X + rules.HERO_WIDTH // 2 - self.x
        return np.asarray((inside >= 0) & (inside < self.sprite.width) & (self.y != HIDDEN))

    def touch(self, hero: Hero, touching: Bools) -> None:
        hero.push(-self.lift * touching.any(axis=1))
