"""A panel beside the game: what the net sees, what it thinks, and what the pilot knows."""

import math

import cv2
import numpy as np
import pygame

from flappy.backend import Array
from flappy.game import Game, scene
from flappy.game.pilot import Situation, pilot, pilot_applies
from flappy.policy import Policy
from flappy.tasks.batch import Batch

PANEL_WIDTH, LEAST_HEIGHT = 352, 400
PATCHES = 10  # along each side of a picture
_LEFT = 10
_MAX_BARS = 8
_THUMBNAIL, _THUMBNAILS = 80, 4
_GREY, _GREEN, _AMBER, _RED = (150, 160, 190), (120, 220, 130), (255, 200, 90), (255, 110, 110)


def with_overlay(
    picture: pygame.Surface, game: Game | None, policy: Policy | None, batch: Batch | None
) -> pygame.Surface:
    """`game` is the one on show, and `batch` the one that `policy` plays."""
    height = max(picture.get_height(), LEAST_HEIGHT)
    whole = pygame.Surface((picture.get_width() + PANEL_WIDTH, height))
    whole.fill(scene.INK)
    whole.blit(picture, (0, 0))
    panel = whole.subsurface((picture.get_width(), 0, PANEL_WIDTH, height))
    y = 8
    if game:
        y = _heading(panel, "the perfect pilot says", y)
        text, colour = verdict(game)
        scene.write(panel, text, 26, colour, topleft=(_LEFT, y))
        y += 28
    if policy and batch:
        y = _bars(panel, policy, batch, y)
        heat = saliency(policy, batch.states[0])
        if policy.spaces.observations.size:
            images = policy.spaces.observations.images(batch.states[0])
            _picture_saliency(panel, images[-1], heat, _frames(panel, images, y))
        else:
            _feature_saliency(panel, heat, y)
    return whole


def verdict(game: Game) -> tuple[str, scene.Colour]:
    if not pilot_applies(game):
        return "nothing: it knows only still spires", _GREY
    if game.crashed[0]:
        return "crashed", _RED
    may_wait, may_pulse = pilot(game.gap).safe_actions(Situation.of(game))[0]
    if may_wait and may_pulse:
        return "safe either way", _GREEN
    if may_wait or may_pulse:
        return f"safe only if it {'waits' if may_wait else 'pulses'}", _AMBER
    return "no sure way to survive", _RED


def saliency(policy: Policy, state: Array) -> Array:
    """How much the net's preferences change when each patch or number is blanked, from 0 to 1."""
    seen = policy.spaces.observations
    if seen.size:
        shape = tuple(min(side, PATCHES) for side in seen.size)
        rows, columns = (
            np.arange(side) * n // side for side, n in zip(seen.size, shape, strict=True)
        )
        each = (rows[:, None] * shape[1] + columns).repeat(seen.channels * seen.history)
    else:
        shape = (min(seen.features, _MAX_BARS),)
        each = np.arange(seen.features).repeat(seen.history)
    parts = np.pad(each, (0, state.size - each.size), constant_values=-1)  # of every number
    blanked = state.ravel() * (parts != np.arange(math.prod(shape))[:, None])
    outputs = policy.outputs(np.vstack([state.ravel(), blanked]).reshape(-1, *state.shape))
    outputs = policy.preferences(outputs)
    if not policy.spaces.actions.continuous:
        outputs = outputs - outputs.mean(axis=1, keepdims=True)
    change = np.abs(outputs[1:] - outputs[0]).sum(axis=1).reshape(shape)
    return np.asarray(change / (change.max() + 1e-12))


def _heading(panel: pygame.Surface, text: str, y: int) -> int:
    scene.write(panel, text, 19, _GREY, topleft=(_LEFT, y))
    return y + 17


def _bars(panel: pygame.Surface, policy: Policy, batch: Batch, y: int) -> int:
    actions, outputs = policy.spaces.actions, policy.outputs(batch.states)[0]
    if not actions.continuous:  # of several choices, the first
        outputs = np.where(True if batch.masks is None else batch.masks[0], outputs, np.nan)
        outputs = outputs[: actions.sizes[0]]
    if actions.continuous:
        title, values = "mean action, from -1 to 1", outputs[: actions.outputs]
        lengths = (values + 1) / 2
    elif not policy.gives_q:
        odds = np.exp(outputs - np.nanmax(outputs))
        title, values = "action probabilities", odds / np.nansum(odds)
        lengths = values
    elif policy.ceiling is not None:
        title, values = "Q values (a longer bar is a smaller risk)", outputs
        lengths = (1 + values) / (1 + policy.ceiling)
    else:
        title, values = "Q values", outputs
        lengths = 1 + (values - np.nanmax(values)) / (np.nanmax(np.abs(values)) + 1e-9)
    y = _heading(panel, title, y)
    for action, value in enumerate(values[:_MAX_BARS]):
        chosen = not actions.continuous and action == np.nanargmax(values)
        name = batch.task.action_names[action] if batch.task.action_names else str(action)
        length, text = (0, "closed") if np.isnan(value) else (lengths[action], f"{value:.3g}")
        y = _bar(panel, name, length, text, _GREEN if chosen else _GREY, y)
    return y + 6


def _bar(
    panel: pygame.Surface, name: str, length: float, text: str, colour: scene.Colour, y: int
) -> int:
    scene.write(panel, name, 21, topleft=(_LEFT, y))
    pygame.draw.rect(panel, colour, (_LEFT + 46, y, 2 + 196 * float(np.clip(length, 0, 1)), 14))
    scene.write(panel, text, 21, topright=(PANEL_WIDTH - _LEFT, y))
    return y + 20


def _square(image: Array, side: int) -> Array:
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST))


def _frames(panel: pygame.Surface, images: list[Array], y: int) -> int:
    y = _heading(panel, "what the net sees, oldest first", y)
    for index, image in enumerate(images[-_THUMBNAILS:]):
        thumbnail = scene.to_surface(_square(image, _THUMBNAIL))
        panel.blit(thumbnail, (_LEFT + index * (_THUMBNAIL + 4), y))
    return y + _THUMBNAIL + 8


def _picture_saliency(panel: pygame.Surface, image: Array, heat: Array, y: int) -> None:
    y = _heading(panel, "saliency: what would change its mind", y)
    side = min(panel.get_height() - y - 8, PANEL_WIDTH - 2 * _LEFT)
    glow = 0.8 * cv2.resize(heat, (side, side))[..., None]
    blend = (1 - glow) * 0.5 * _square(image, side) + glow * np.array([255, 150, 30])
    panel.blit(scene.to_surface(blend.astype(np.uint8)), ((PANEL_WIDTH - side) // 2, y))


def _feature_saliency(panel: pygame.Surface, heat: Array, y: int) -> None:
    y = _heading(panel, "saliency of each number it observes", y)
    for feature, share in enumerate(heat):
        y = _bar(panel, str(feature), share, f"{share:.2f}", _AMBER, y)
