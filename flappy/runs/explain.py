"""The perfect pilot's account of an agent's deaths."""

import statistics
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from flappy.backend import Array
from flappy.game.pilot import Situation, pilot
from flappy.tasks.batch import Batch

LISTED = 10  # deaths that are told one by one


@dataclass(frozen=True)
class Death:
    episode: int
    score: int
    fatal_frame: int  # after this frame's action, some course that could follow was unflyable
    crash_frame: int
    kind: str


class DeathAnalysis:
    """Steps an evaluation's games, noting the last move in each that threw survival away."""

    def __init__(self) -> None:
        self.deaths: list[Death] = []
        self._mistakes: dict[int, tuple[int, str]] = {}

    def step(self, batch: Batch, actions: Array, first_episode: int) -> None:
        game = batch.envs.game
        assert game
        before = Situation.of(game)
        playing = batch.playing.copy()
        safe = pilot(game.gap).safe_actions(before)
        fatal = playing & safe.any(axis=1) & ~safe[range(batch.games), actions]
        batch.step(actions)
        for i in fatal.nonzero()[0].tolist():
            drop = int(before.next_gap_top[i] - before.gap_top[i])
            self._mistakes[first_episode + i] = int(game.hero.age[i]), _kind(actions[i], drop)
        for i in (playing & game.crashed).nonzero()[0].tolist():
            episode = first_episode + i
            frame, kind = self._mistakes.pop(
                episode, (0, "faced a gap too narrow for any sure way")
            )
            self.deaths.append(
                Death(episode, int(game.score[i]), frame, int(game.hero.age[i]), kind)
            )

    def as_dict(self) -> dict[str, Any]:
        deaths = sorted(self.deaths, key=lambda death: death.episode)
        kinds = Counter(death.kind for death in deaths)
        return {
            "explained": [asdict(death) for death in deaths],
            "kinds": dict(kinds.most_common()),
        }

    def __str__(self) -> str:
        account = self.as_dict()
        line = (
            "episode {episode}, score {score}, crash on frame {crash_frame}:"
            " on frame {fatal_frame} it {kind}"
        )
        lines = [line.format(**death) for death in account["explained"][:LISTED]]
        if len(self.deaths) > LISTED:
            lines.append(f"and {len(self.deaths) - LISTED:,} more, which --json lists")
        lines += ["", *(f"{count:6,}  {kind}" for kind, count in account["kinds"].items())]
        lags = [death.crash_frame - death.fatal_frame for death in self.deaths]
        spread = f"median {statistics.median(lags):g}, from {min(lags)} to {max(lags)}"
        return "\n".join([*lines, f"frames from mistake to crash: {spread}"])


def _kind(pulsed: int, drop: int) -> str:
    mistake = "pulsed when it had to sink" if pulsed else "sank when it had to pulse"
    ahead = "much lower" if drop >= 40 else "much higher" if drop <= -40 else "about level"
    return f"{mistake}, with the next gap {ahead}"
