"""An agent's play as a Markov chain: its shortest paths and its long-run averages."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flappy.errors import FlappyError
from flappy.game.batch import Bools, Floats, Ints

START = 0  # the state between episodes, so a move to it is a death
UNREACHED = -1


class Fate(NamedTuple):
    death_chance: float  # that an episode ever ends
    gates_per_death: float  # infinite unless every episode ends


class Chain(NamedTuple):
    """Moves, in order of their sources. Every state has one, or several that are equally likely."""

    sources: Ints
    targets: Ints
    gates: Ints  # passed on each move

    def arrivals(self) -> Ints:
        """For each state, the last move of a shortest path to it; for START, of a shortest life."""
        first, counts = self._spans()
        arrivals = np.full(len(first), UNREACHED)
        newest = np.array([START])
        while len(newest):
            many = counts[newest]
            moves = np.repeat(first[newest] - many.cumsum() + many, many) + np.arange(many.sum())
            moves = moves[arrivals[self.targets[moves]] == UNREACHED]
            newest, earliest = np.unique(self.targets[moves], return_index=True)
            arrivals[newest] = moves[earliest]
        return arrivals

    def fate(self) -> Fate:
        forks = self._between_forks()
        sources, targets, gates = forks
        escapes = ~forks._can_die()[targets]
        # To count the episodes that escape death for good, begin another after each.
        flow = Chain(sources, np.where(escapes, START, targets), gates)._flow()
        deaths = flow[(targets == START) & ~escapes].sum()
        if escapes.any():
            return Fate(float(deaths / flow[sources == START].sum()), math.inf)
        return Fate(1.0, float(flow @ gates / deaths))

    def _spans(self) -> tuple[Ints, Ints]:
        """Each state's first move, and how many it has."""
        counts = np.bincount(self.sources)
        return counts.cumsum() - counts, counts

    def _between_forks(self) -> "Chain":
        """The much smaller chain of the reachable states with more than one move."""
        first, counts = self._spans()
        forks = (counts > 1) & (self.arrivals() != UNREACHED)
        forks[START] = True
        kept = forks[self.sources]
        targets, gates = self.targets[kept], self.gates[kept].astype(np.int64)
        while len(between := np.flatnonzero(~forks[targets])):
            moves = first[targets[between]]
            targets[between] = self.targets[moves]
            gates[between] += self.gates[moves]
        numbers = forks.cumsum() - 1
        return Chain(numbers[self.sources[kept]], numbers[targets], gates)

    def _can_die(self) -> Bools:
        mortal = np.zeros(self.sources[-1] + 1, bool)
        moves = self.targets == START
        while not mortal[self.sources[moves]].all():
            mortal[self.sources[moves]] = True
            moves = mortal[self.targets]
        return mortal

    def _flow(self) -> Floats:
        """The long-run share of each move, where every state leads back to START."""
        counts = self._spans()[1]

        def moving(shares: Floats) -> Floats:
            return np.asarray((shares / counts)[self.sources])

        def stepped(shares: Floats) -> Floats:
            return np.asarray(np.bincount(self.targets, moving(shares), len(counts)), np.float64)

        # The shares that a step leaves as they are, and that sum to 1.
        start = np.eye(1, len(counts), START)[0]
        shares = _solve(lambda x: x - stepped(x) + start * x.sum(), start).clip(0)
        # Rounding may swamp the rarest deaths. Steps only add, so they bring those digits back.
        for _ in range(100):
            shares = stepped(shares)
        return moving(shares)


def _solve(linear: Callable[[Floats], Floats], wanted: Floats, most: int = 500) -> Floats:
    """The x for which `linear(x)` is the unit vector `wanted`, by GMRES (Saad and Schultz).

    Stepping alone would need about as many steps as the agent passes gates in a life.
    """
    basis, images = np.zeros((most + 1, len(wanted))), np.zeros((most + 1, most))
    basis[0] = wanted
    for size in range(1, most + 1):
        image = linear(basis[size - 1])
        for _ in range(2):  # once leaves too much rounding error
            along = basis[:size] @ image
            images[:size, size - 1] += along
            image -= along @ basis[:size]
        images[size, size - 1] = rest = np.linalg.norm(image)
        system, goal = images[: size + 1, :size], np.eye(1, size + 1)[0]
        if rest < 1e-14 or size % 20 == 0:
            weights = np.linalg.lstsq(system, goal, rcond=1e-15)[0]
            if rest < 1e-14 or np.linalg.norm(system @ weights - goal) < 1e-12:
                return np.asarray(weights @ basis[:size])
        basis[size] = image / rest
    raise FlappyError("this agent's gates per death do not settle; score it by playing episodes")
