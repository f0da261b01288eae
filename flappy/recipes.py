"""The defaults of each kind of run, and the presets. They are values for the same code."""

from typing import Any

FLAPPY_ENVS = ("flappy", "flappy-state")
LONG = 10**12  # more frames than any run will play


def recipe_for(env: str, algo: str, preset: str) -> dict[str, Any]:
    """How the defaults of this kind of run differ from those in `Settings`."""
    flappy = env in FLAPPY_ENVS
    recipe: dict[str, Any] = {}
    if env == "flappy-state":
        recipe |= dict(total_steps=1_600_000)
    if env == "flappy-state" and algo == "dqn":
        recipe |= dict(n_step=3, final_epsilon=0.01, average_rate=0.01, eval_episodes=512)
    if not flappy:
        recipe |= dict(reward="game", total_steps=200_000, eval_every=20_000, eval_episodes=32)
    if algo == "dqn" and not flappy:
        recipe |= dict(games=32, horizon=8, replay=100_000, warmup=2_000, batch=128, loss="squared")
        recipe |= dict(n_step=20, gamma=0.995, double=True, learning_rate=2e-3, average_rate=0.2)
        recipe |= dict(epsilon=1.0, final_epsilon=0.1, epsilon_steps=20_000)
        recipe |= dict(total_steps=80_000, eval_every=10_000)
    if algo == "ppo":
        recipe |= dict(horizon=32, gamma=0.98)
    if algo == "ppo" and not flappy:
        recipe |= dict(games=64, batch=512, epochs=8, entropy=0.02, gae_lambda=0.95)
        recipe |= dict(total_steps=160_000, eval_every=40_000)
    if algo == "ppo" and flappy:
        recipe |= dict(batch=1024, epochs=2, entropy=0.003, learning_rate=3e-3, eval_every=200_000)
    if algo == "reinforce":
        recipe |= dict(games=32, learning_rate=0.01, final_learning_rate=1e-3, max_score=10)
    if algo == "reinforce" and flappy:
        recipe |= dict(games=128, learning_rate=3e-3, epochs=1)
    if preset == "classic":
        recipe |= dict(games=1, net_version=0, gamma=0.99, reward="game", eval_episodes=10)
        recipe |= dict(eval_every=10_000, final_learning_rate=1.0)  # that is, no decay
    if preset == "classic" and algo == "dqn":
        recipe |= dict(total_steps=4_000_000, horizon=1, updates=1, batch=32, learning_rate=1e-6)
        recipe |= dict(replay=50_000, warmup=10_000, n_step=1, loss="squared", death_focus=0.0)
        recipe |= dict(target_network=False, double=False, dueling=False, average_rate=1.0)
        recipe |= dict(epsilon=0.1, final_epsilon=0.001, epsilon_steps=3_000_000, random_flap=0.5)
    if preset == "classic" and algo == "reinforce":
        recipe |= dict(total_steps=LONG, total_episodes=3000, learning_rate=0.02, baseline=False)
        recipe |= dict(render_after=400.0)
    return recipe
