"""The machinery around a learner: checkpoints, training, evaluation and sweeps."""
