"""Windows: their logic on SDL's dummy driver, and real ones under Xvfb with real keys."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pygame
import pytest
from conftest import wait_until
from PIL import ImageGrab

from flappy.recipe import resolve
from flappy.runs.run import Run
from flappy.viz.view import PersonView
from flappy.viz.window import Window


@pytest.mark.skipif(os.name != "posix" or os.uname().sysname != "Linux", reason="always has one")
@pytest.mark.parametrize("words", [["display"], ["play"], ["train", "--render"]])
def test_with_no_display_it_says_so(words, launch, no_display):
    process = launch(*words, env=no_display)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (2, "")
    assert err.count("\n") == 1
    assert "no display" in err


def test_keys_pulse_pause_step_and_change_speed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    view = PersonView(resolve({}).task, seed=0)
    window = Window(view)

    def frames_after(*keys):
        before = view.game.hero.age[0]
        for key in keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        assert window.frame()
        return view.game.hero.age[0] - before

    assert frames_after() == 0  # it waits for the first pulse
    assert (frames_after(pygame.K_SPACE), view.game.hero.speed[0]) == (1, -9)
    assert (frames_after(), view.game.hero.speed[0]) == (1, -8)
    assert (frames_after(pygame.K_UP), view.game.hero.speed[0]) == (1, -9)
    assert frames_after(pygame.K_p) == 0
    assert (frames_after(pygame.K_n), frames_after()) == (1, 0)
    assert frames_after(pygame.K_p, pygame.K_EQUALS, pygame.K_EQUALS) == 4
    assert frames_after(*[pygame.K_MINUS] * 3) + frames_after() == 1
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert not window.frame()
    pygame.quit()


class Desktop:
    def __init__(self, display):
        self.display = display
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("SDL_")}
        self.env["DISPLAY"] = display

    def xdotool(self, *words):
        line = ["xdotool", *map(str, words)]
        return subprocess.run(line, env=self.env, capture_output=True, text=True).stdout.strip()

    def window(self):
        return self.xdotool("search", "--onlyvisible", "--class", ".")

    def enter(self):
        wait_until(lambda: self.screenshot().any())
        self.xdotool("mousemove", "--window", wait_until(self.window), 50, 50)
        self.xdotool("windowfocus", "--sync", self.window())

    def screenshot(self):
        return np.array(ImageGrab.grab(xdisplay=self.display))

    def moving(self):
        before = self.screenshot()
        time.sleep(0.3)
        return (before != self.screenshot()).sum() > 3000


@pytest.fixture
def desktop():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    line = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1000x800x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        yield Desktop(":" + server.stdout.readline().strip())
        server.terminate()


def quits_cleanly(desktop, process):
    desktop.enter()
    desktop.xdotool("key", "Escape")
    return "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 0


def test_display_plays_pauses_shows_the_overlay_and_writes_nothing(desktop, launch):
    process = launch("display", env=desktop.env)
    desktop.enter()
    wait_until(desktop.moving)
    desktop.xdotool("key", "p")
    wait_until(lambda: not desktop.moving())
    desktop.xdotool("key", "o")
    wait_until(lambda: "640x" in desktop.xdotool("getwindowgeometry", desktop.window()))
    assert quits_cleanly(desktop, process)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("words", "pulse"), [([], ("click", 1)), (["--versus", "--level", "abyss"], ("key", "Up"))]
)
def test_play_waits_for_a_pulse(words, pulse, desktop, launch):
    process = launch("play", *words, env=desktop.env)
    desktop.enter()
    wait_until(lambda: not desktop.moving())
    wait_until(lambda: desktop.xdotool(*pulse) or desktop.moving())
    assert quits_cleanly(desktop, process)


def test_closing_the_training_window_saves_and_stops(desktop, launch):
    process = launch("train", "--render", "--env", "flappy-state", env=desktop.env)
    wait_until(lambda: "gates per death" in process.stderr.readline())
    assert quits_cleanly(desktop, process)
    saved = Run(Path("models"), "flappy-state-dqn").newest().checkpoint
    assert 0 < saved.progress.step < saved.settings["total_steps"]
