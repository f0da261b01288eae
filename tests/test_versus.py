"""A person's view, alone and against the ghost."""

import numpy as np

from flappy.game.pilot import pilot
from flappy.recipe import resolve
from flappy.viz.view import PersonView


class Rival:
    """Plays perfectly up to a number of gates, then sinks."""

    spaces = resolve({}).spaces()

    def __init__(self, gates):
        self.gates = gates

    def act(self, states):
        return pilot().act(self.game) * (self.game.score < self.gates)


def race(person, ghost):
    rival = Rival(ghost)
    view = PersonView(resolve({}).task, 4, rival)
    rival.game = view.ghost.game
    sounds, verdicts = view.advance(True), []
    for _ in range(220):
        game = view.game
        swims = not game.crashed[0] and game.score[0] < person
        sounds += view.advance(bool(swims and pilot().act(game)[0]))
        verdicts.append(view.verdict)
    view.picture(overlay=False)
    return view, sounds, list(dict.fromkeys(verdicts))


def test_the_ghost_swims_on_and_wins():
    view, sounds, verdicts = race(person=1, ghost=99)
    assert (view.game.score[0], view.ghost.game.score[0]) == (1, 5)
    assert verdicts == [None, "the ghost wins"]
    assert [sound for sound in sounds if sound != "pulse"] == ["gate", "crash"]


def test_a_person_can_win_or_draw():
    assert race(person=3, ghost=2)[2] == [None, "you win"]
    assert race(person=2, ghost=2)[2] == [None, "a draw"]


def test_both_start_the_next_course_together():
    view = race(person=0, ghost=99)[0]
    first = view.game.keys.copy()
    view.advance(True)
    np.testing.assert_equal(view.game.snapshot(), view.ghost.game.snapshot())
    assert view.game.keys != first


def test_a_pickup_has_its_sound():
    view = PersonView(resolve({"level": "spores"}).task, 0)
    spores = view.game.elements[1]
    spores.x[0, 1], spores.y[0, 1] = 70, 235
    assert view.advance(True) == ["pulse", "pickup"]
