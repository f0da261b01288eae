"""Games and tasks that are not ours, with default settings."""

from benchmarks.harness import Bench, Figures

MINATAR = "Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders"


def pong(bench: Bench) -> Figures:
    words = "--env ALE/Pong-v5 --env-kwargs repeat_action_probability=0 --minutes 5"
    return bench.train_and_score({"pong": words}, "--episodes 10")


def minatar(bench: Bench) -> Figures:
    cases = {game: f"--env MinAtar/{game}-v1 --minutes 1" for game in MINATAR}
    return bench.train_and_score(cases, "--episodes 50")


def control(bench: Bench) -> Figures:
    """Two runs at a time, so each has one core."""
    cases = {
        f"CartPole-v1-{a}": f"--env CartPole-v1 --algo {a}" for a in ("dqn", "reinforce", "ppo")
    }
    cases |= {f"{env}-dqn": f"--env {env} --algo dqn" for env in ("MountainCar-v0", "Taxi-v4")}
    cases |= {f"{env}-ppo": f"--env {env}" for env in ("Acrobot-v1", "Pendulum-v1", "Taxi-v4")}
    return bench.train_and_score(cases, "--episodes 200", at_once=2)
