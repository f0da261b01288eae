"""Clips, plots and the overlay."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import ALGOS, FIXTURES, TINY_BY_ALGO
from PIL import Image, ImageSequence

import flappy
from flappy import metrics
from flappy.arena import Arena
from flappy.game import Game, scene
from flappy.game.pilot import pilot
from flappy.settings import resolve
from flappy.show import overlay, plots
from flappy.show.stage import PersonStage


def read_clip(path):
    if path.endswith(".gif"):
        with Image.open(path) as gif:
            return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    video, frames = cv2.VideoCapture(path), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


@pytest.mark.parametrize("path", ["a clip.gif", "小鸟.mp4", "new/100%d.webm"])
def test_clips_read_back_with_the_right_frames_and_colours(path, command, no_display):
    assert command("record", path, "--pilot", "perfect", "--seconds", 1.5)[0] == 0
    frames, game = read_clip(shutil.copy(path, "copy" + Path(path).suffix)), Game()
    assert len(frames) == 45
    for _ in range(44):
        game.step(pilot().act(game))
    expected = scene.to_array(scene.paint(game, best=0))
    allowed = 2 if path.endswith(".gif") else 5  # with more, a GIF's sky shows bands
    assert np.abs(frames[-1].astype(int) - expected).mean() < allowed
    if path.endswith(".gif"):
        assert np.abs(frames[-1].astype(int) - expected).max() < 35  # the bird keeps its colours


def test_a_gif_lasts_as_long_as_asked(command):
    command("record", "a.gif", "--pilot", "random", "--seconds", 2)
    with Image.open("a.gif") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 2000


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


def write_curve(name, values):
    rows = [{"step": 10 * i, "seconds": i, "score": value} for i, value in enumerate(values)]
    metrics.write(Path("models", f"{name}.csv"), rows)


def test_seeds_share_a_line_and_names_stay_text(command):
    for name in ("a-seed1", "a-seed2", "_$x^$ 小鸟"):
        write_curve(name, [1, 2, 3])
    assert command("plot", "--out", "c.svg", "--x", "seconds")[0] == 0
    svg = Path("c.svg").read_text(encoding="utf-8")
    assert all(f">{text}<" in svg for text in ("a (2 runs)", "_$x^$ 小鸟", "seconds"))


def test_the_line_is_the_median_and_the_band_the_range(monkeypatch):
    for seed, values in enumerate([[0, 1], [2, 5], [4, 6]]):
        write_curve(f"seed{seed}", values)
    drawn = []
    monkeypatch.setattr(plots, "_save", lambda axes, out: drawn.append(axes))
    plots.plot_curves(sorted(Path("models").iterdir()), Path("c.png"))
    assert drawn[0].lines[0].get_xydata().tolist() == [[0, 2], [10, 5]]
    corners = {tuple(point) for point in drawn[0].collections[0].get_paths()[0].vertices}
    assert corners == {(0, 0), (0, 4), (10, 1), (10, 6)}


def test_plot_names_what_is_wrong(refused):
    write_curve("a", [1])
    assert "did you mean loss" in refused("plot", "--y", "los")
    assert "no loss" in refused("plot", "--y", "loss")
    assert ".svg" in refused("plot", "--out", "c.jpg")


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
