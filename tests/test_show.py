"""The overlay, the stages, and what training leaves to look at."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import ALGOS, FIXTURES, TINY_BY_ALGO
from PIL import Image

import flappy
from flappy.arena import Arena
from flappy.game import Game
from flappy.settings import resolve
from flappy.show import overlay
from flappy.show.stage import PersonStage


def read_clip(path):
    video, frames = cv2.VideoCapture(path), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


@pytest.mark.parametrize("model", [None, *(FIXTURES / f"format1-{algo}.h5" for algo in ALGOS)])
def test_any_model_can_be_recorded_with_the_overlay(model, command):
    words = ["--model", model] if model else []
    assert command("record", "a.mp4", "--overlay", "--seconds", 0.5, *words)[0] == 0
    frames = read_clip("a.mp4")
    size = (400, 600 + overlay.PANEL_WIDTH) if model else (512, 288 + overlay.PANEL_WIDTH)
    assert (len(frames), frames[0].shape[:2]) == (25 if model else 15, size)


def test_an_environment_that_cannot_draw_is_refused(refused):
    assert "cannot draw" in refused("record", "--env", "Match-v0", "--pilot", "random")


def test_saliency_is_on_the_bird_and_not_on_empty_sky_or_ground():
    policy, arena = flappy.load(), Arena(resolve({}), 1, seed=0)
    for _ in range(45):
        arena.step(policy.act(arena.states))
    heat = overlay.saliency(policy, arena.states[0])
    assert heat[:, 2].max() > 0.1
    assert heat[:, :2].max() < 1e-3
    assert heat[16:].max() < 1e-3


def test_the_verdict_turns_as_a_bird_falls():
    game, verdicts = Game(), []
    for _ in range(19):
        game.step(np.zeros(1))
        verdicts.append(overlay.verdict(game)[0])
    assert list(dict.fromkeys(verdicts)) == ["safe either way", "safe only if it flaps", "crashed"]


def test_the_ghost_flies_the_same_course_in_every_game():
    stage, courses = PersonStage(resolve({}), seed=4, rival=flappy.load()), set()
    for _ in range(200):
        stage.advance(flap=True)
        assert (stage.ghost.game.pipes.y == stage.game.pipes.y).all()
        assert (stage.ghost.game.pipes.x == stage.game.pipes.x).all()
        courses.add(stage.game.pipes.y.tobytes())
    assert len(courses) > 2


def test_training_leaves_a_curve_and_tensorboard_events(command):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    flappy.train(**TINY_BY_ALGO["ppo"], run="r", steps=64)
    assert Image.open("models/r.png").size == (990, 495)
    assert command("train", "--run", "r", "--steps", 128, "--tensorboard")[0] == 0
    events = EventAccumulator("models/tensorboard/r").Reload()
    assert events.Tensors("eval_return")[-1].step == 192


def test_a_tensorboard_log_that_cannot_be_written_gets_one_line(stored_run, refused):
    stored_run("ppo")
    Path("models/tensorboard").touch()
    assert "cannot write" in refused("train", "--env", "CartPole-v1", "--tensorboard")
