"""A person's stage, alone and against the ghost."""

import numpy as np

from flappy.game.pilot import pilot
from flappy.recipe import resolve
from flappy.viz.stage import PersonStage


class Rival:
    """Plays perfectly up to a number of gates, then sinks."""

    spaces = resolve({}).spaces()

    def __init__(self, gates):
        self.gates = gates

    def act(self, states):
        return pilot().act(self.game) * (self.game.score < self.gates)


def race(person, ghost):
    rival = Rival(ghost)
    stage = PersonStage(resolve({}).task, 4, rival)
    rival.game = stage.ghost.game
    sounds, verdicts = stage.advance(True), []
    for _ in range(220):
        game = stage.game
        swims = not game.crashed[0] and game.score[0] < person
        sounds += stage.advance(bool(swims and pilot().act(game)[0]))
        verdicts.append(stage.verdict)
    stage.picture(overlay=False)
    return stage, sounds, list(dict.fromkeys(verdicts))


def test_the_ghost_swims_on_and_wins():
    stage, sounds, verdicts = race(person=1, ghost=99)
    assert (stage.game.score[0], stage.ghost.game.score[0]) == (1, 5)
    assert verdicts == [None, "the ghost wins"]
    assert [sound for sound in sounds if sound != "pulse"] == ["gate", "crash"]


def test_a_person_can_win_or_draw():
    assert race(person=3, ghost=2)[2] == [None, "you win"]
    assert race(person=2, ghost=2)[2] == [None, "a draw"]


def test_both_start_the_next_course_together():
    stage = race(person=0, ghost=99)[0]
    first = stage.game.keys.copy()
    stage.advance(True)
    np.testing.assert_equal(stage.game.snapshot(), stage.ghost.game.snapshot())
    assert stage.game.keys != first


def test_a_pickup_has_its_sound():
    stage = PersonStage(resolve({"level": "spores"}).task, 0)
    spores = stage.game.elements[1]
    spores.x[0, 1], spores.y[0, 1] = 70, 235
    assert stage.advance(True) == ["pulse", "pickup"]
