"""Games and tasks that are not ours, with default settings."""

from benchmarks.harness import Bench, Figures, seconds_to

MINATAR = "Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders"
PEER_SECONDS = 210  # ten times what our slowest seed needs for 100 gates per death


def pong(bench: Bench) -> Figures:
    words = "--env ALE/Pong-v5 --env-kwargs repeat_action_probability=0 --minutes 5"
    return bench.train_and_score({"pong": words}, "--episodes 10")


def sticky(bench: Bench) -> Figures:
    """Pong as it comes, where a quarter of the actions are replaced by the one before."""
    return bench.train_and_score({"pong": "--env ALE/Pong-v5 --minutes 10"}, "--episodes 10")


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


def peer(bench: Bench) -> Figures:
    """Stable-Baselines3, with both cores. On pictures it is cut short."""
    figures = {}
    for seed in bench.seeds:
        for task in ("threshold", "cartpole"):
            figures[f"{task}-seed{seed}"] = bench.call("peers", task, seed, PEER_SECONDS, peer=True)
        bench.run("train", "--env", "CartPole-v1", "--seed", seed, "--run", f"ours{seed}")
        log = bench.folder / "models" / f"ours{seed}.csv"
        figures[f"cartpole-seed{seed}"]["our_seconds"] = seconds_to(log, 475)
    return figures
