"""A panel beside the game: what the net sees, what it thinks, and what the pilot knows."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
import pygame

from flappy.arena import Array
from flappy.game import Game, frames, scene
from flappy.game.pilot import Situation, pilot

if TYPE_CHECKING:
    from flappy.learn.policy import Policy

PANEL_WIDTH = 352
_LEFT = 10
_MAX_BARS = 8
_PATCH_ROWS = 4  # a patch is this high and one byte wide
_GREY, _GREEN, _AMBER, _RED = (150, 160, 190), (120, 220, 130), (255, 200, 90), (255, 110, 110)


def with_overlay(
    picture: pygame.Surface, game: Game | None, policy: "Policy | None", states: Array | None
) -> pygame.Surface:
    whole = pygame.Surface((picture.get_width() + PANEL_WIDTH, picture.get_height()))
    whole.fill(scene.INK)
    whole.blit(picture, (0, 0))
    panel = whole.subsurface((picture.get_width(), 0, PANEL_WIDTH, picture.get_height()))
    y = 8
    if game:
        y = _heading(panel, "the perfect pilot says", y)
        text, colour = verdict(game)
        scene.write(panel, text, 26, colour, topleft=(_LEFT, y))
        y += 28
    if policy and states is not None:
        y = _bars(panel, policy, policy.outputs(states)[0], game is not None, y)
        if policy.spaces.features:
            _feature_saliency(panel, saliency(policy, states[0]), y)
        else:
            _pixel_saliency(
                panel, states[0], saliency(policy, states[0]), _frames(panel, states[0], y)
            )
    return whole


def verdict(game: Game) -> tuple[str, scene.Colour]:
    if game.crashed[0]:
        return "crashed", _RED
    may_wait, may_flap = pilot(game.gap).safe_actions(Situation.of(game))[0]
    if may_wait and may_flap:
        return "safe either way", _GREEN
    if may_wait or may_flap:
        return f"safe only if it {'waits' if may_wait else 'flaps'}", _AMBER
    return "no sure way to survive", _RED


def saliency(policy: "Policy", state: Array) -> Array:
    """How much the net's preferences change when each patch or feature is blanked, from 0 to 1."""
    if policy.spaces.features:
        shape: tuple[int, ...] = (policy.spaces.features,)
        variants = state * (1 - np.eye(shape[0], dtype=np.float32))[:, None]
        lit = np.arange(shape[0])
    else:
        shape = (frames.SIZE // _PATCH_ROWS, frames.PACKED_SHAPE[1])
        patches = state.reshape(frames.HISTORY, shape[0], _PATCH_ROWS, shape[1])
        lit = np.flatnonzero(patches.any(axis=(0, 2)))  # blanking a black patch changes nothing
        rows, columns = np.unravel_index(lit, shape)
        blanked = np.repeat(patches[None], len(lit), axis=0)
        blanked[np.arange(len(lit)), :, rows, :, columns] = 0
        variants = blanked.reshape(-1, *state.shape)
    outputs = policy.outputs(np.concatenate([state[None], variants]))
    if policy.settings.algo == "dqn" and policy.settings.loss == "log":
        outputs = np.log(1e-30 - outputs)  # risks differ by factors, not by amounts
    if not policy.spaces.continuous:
        outputs = outputs - outputs.mean(axis=1, keepdims=True)
    change = np.zeros(shape)
    change.flat[lit] = np.abs(outputs[1:] - outputs[0]).sum(axis=1)
    return np.asarray(change / (change.max() + 1e-12))


def _heading(panel: pygame.Surface, text: str, y: int) -> int:
    scene.write(panel, text, 19, _GREY, topleft=(_LEFT, y))
    return y + 17


def _bars(panel: pygame.Surface, policy: "Policy", outputs: Array, flappy: bool, y: int) -> int:
    if policy.spaces.continuous:
        title, values = "mean action, from -1 to 1", outputs[: policy.spaces.actions]
        lengths = (values + 1) / 2
    elif policy.settings.algo != "dqn":
        odds = np.exp(outputs - outputs.max())
        title, values = "action probabilities", odds / odds.sum()
        lengths = values
    elif policy.settings.loss == "log":
        title, values = "Q values (a longer bar is a smaller risk)", outputs
        lengths = 1 + values
    else:
        title, values = "Q values", outputs
        lengths = 1 + (values - values.max()) / (np.abs(values).max() + 1e-9)
    y = _heading(panel, title, y)
    for action, value in enumerate(values[:_MAX_BARS]):
        chosen = not policy.spaces.continuous and action == values.argmax()
        name = ("wait", "flap")[action] if flappy else str(action)
        y = _bar(panel, name, lengths[action], f"{value:.3g}", _GREEN if chosen else _GREY, y)
    return y + 6


def _bar(
    panel: pygame.Surface, name: str, length: float, text: str, colour: scene.Colour, y: int
) -> int:
    scene.write(panel, name, 21, topleft=(_LEFT, y))
    pygame.draw.rect(panel, colour, (_LEFT + 42, y, 2 + 200 * float(np.clip(length, 0, 1)), 14))
    scene.write(panel, text, 21, topright=(PANEL_WIDTH - _LEFT, y))
    return y + 20


def _frames(panel: pygame.Surface, state: Array, y: int) -> int:
    y = _heading(panel, "the four frames the net sees, oldest first", y)
    for index, frame in enumerate(frames.unpack(state)):
        panel.blit(scene.to_surface(np.dstack([frame] * 3)), (_LEFT + index * (frames.SIZE + 4), y))
    return y + frames.SIZE + 8


def _pixel_saliency(panel: pygame.Surface, state: Array, heat: Array, y: int) -> None:
    y = _heading(panel, "saliency: what would change its mind", y)
    side = panel.get_height() - y - 8
    frame = cv2.resize(frames.unpack(state[-1]), (side, side), interpolation=cv2.INTER_NEAREST)
    glow = cv2.resize(heat, (side, side))[..., None]
    image = (1 - glow) * 0.35 * frame[..., None] + glow * np.array([255, 150, 30])
    panel.blit(scene.to_surface(image.astype(np.uint8)), ((PANEL_WIDTH - side) // 2, y))


def _feature_saliency(panel: pygame.Surface, heat: Array, y: int) -> None:
    y = _heading(panel, "saliency of each number it observes", y)
    for feature, share in enumerate(heat[:_MAX_BARS]):
        y = _bar(panel, str(feature), share, f"{share:.2f}", _AMBER, y)
