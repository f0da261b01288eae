"""The networks and the algorithms. Importing anything in here loads TensorFlow."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The nets are too small to gain from splitting an operation over cores, and with one thread
# sums are always added in the same order.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
