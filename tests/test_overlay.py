"""The overlay, the views, and what training leaves to look at."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import FIXTURES, TINY_BY_ALGO, batch_of
from PIL import Image

import flappy
from flappy.game import Game
from flappy.viz import overlay


def read_clip(path):
    video, frames = cv2.VideoCapture(path), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


@pytest.mark.parametrize(
    ("words", "frames", "height", "width"),
    [
        ([], 15, 512, 288),
        (["--level", "abyss"], 15, 512, 288),
        (["--model", FIXTURES / "format1-dqn.h5"], 25, 400, 600),
        (["--model", FIXTURES / "format1-pendulum-ppo.h5"], 15, 500, 500),
        (["--model", FIXTURES / "format2-mixed-ppo.h5"], 15, 400, 400),
    ],
)
def test_any_model_can_be_recorded_with_the_overlay(words, frames, height, width, command):
    assert command("record", "a.mp4", "--overlay", "--seconds", 0.5, *words)[0] == 0
    clip = read_clip("a.mp4")
    assert (len(clip), *clip[0].shape[:2]) == (frames, height, width + overlay.PANEL_WIDTH)


def test_an_environment_that_cannot_draw_is_refused(refused):
    assert "cannot draw" in refused("record", "--env", "Coin-v0", "--pilot", "random")


def test_saliency_is_on_the_hero_and_not_behind_it_or_on_the_floor():
    policy, batch = flappy.load(), batch_of()
    for _ in range(45):
        batch.step(policy.act(batch.states))
    heat = overlay.saliency(policy, batch.states[0])
    assert heat[:, 2].max() > 0.1
    assert heat[:, :2].max() < 1e-3
    assert heat[8:].max() < 1e-3


def test_the_verdict_turns_as_the_hero_sinks():
    game, verdicts = Game(), []
    for _ in range(19):
        game.step(np.zeros(1))
        verdicts.append(overlay.verdict(game)[0])
    assert list(dict.fromkeys(verdicts)) == ["safe either way", "safe only if it pulses", "crashed"]
    assert "only still spires" in overlay.verdict(Game(level="tide"))[0]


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
