"""The machinery around a learner: checkpoints, metrics, evaluation and sweeps."""
