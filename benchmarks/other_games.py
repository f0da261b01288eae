"""Games and tasks that are not ours, with default settings."""

from benchmarks.harness import Bench, Figures

MINATAR = "Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders"
STEADY_PONG = "--env ALE/Pong-v5 --env-kwargs repeat_action_probability=0"


def pong(bench: Bench) -> Figures:
    return bench.train_and_score({"pong": f"{STEADY_PONG} --minutes 5"}, "--episodes 10")


def sticky(bench: Bench) -> Figures:
    """Pong as it comes, where a quarter of the actions are replaced by the one before."""
    return bench.train_and_score({"pong": "--env ALE/Pong-v5 --minutes 15"}, "--episodes 10")


def minatar(bench: Bench) -> Figures:
    cases = {game: f"--env MinAtar/{game}-v1 --minutes 3" for game in MINATAR}
    return bench.train_and_score(cases, "--episodes 50", at_once=2)


def control(bench: Bench) -> Figures:
    """Two runs at a time, so each has one core."""
    cases = {
        f"CartPole-v1-{a}": f"--env CartPole-v1 --algo {a}" for a in ("dqn", "reinforce", "ppo")
    }
    cases |= {f"{env}-ppo": f"--env {env}" for env in ("Acrobot-v1", "Pendulum-v1", "Taxi-v4")}
    return bench.train_and_score(cases, "--episodes 200", at_once=2)


def sparse(bench: Bench) -> Figures:
    """Tasks whose goal dithering seldom finds."""
    cases = {env: f"--env {env} --algo dqn" for env in ("MountainCar-v0", "Taxi-v4")}
    return bench.train_and_score(cases, "--episodes 200")
