"""The black-and-white frame. It travels packed, eight pixels to a byte: 80 rows of 10 bytes."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE = 80
HISTORY = 4  # frames in a state
PACKED_SHAPE = (SIZE, SIZE // 8)

Bytes = NDArray[np.uint8]


def convert(image: Bytes) -> Bytes:
    """Height x width RGB to 80 x 80 of 0 and 255: resize, grey, threshold at 1."""
    grey = cv2.cvtColor(cv2.resize(image, (SIZE, SIZE)), cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.threshold(grey, 1, 255, cv2.THRESH_BINARY)[1], np.uint8)


def pack(frames: NDArray[np.generic]) -> Bytes:
    return np.packbits(frames != 0, axis=-1)


def unpack(packed: Bytes) -> Bytes:
    pixels = np.unpackbits(packed.reshape(-1))
    return np.negative(pixels, out=pixels).reshape(*packed.shape[:-1], SIZE)  # -1 is 255
