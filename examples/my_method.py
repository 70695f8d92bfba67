"""Your own methods as kinds: facebench run examples/my_study.yaml --plugin examples/my_method.py"""

import numpy as np
from sklearn.linear_model import RidgeClassifier

import facebench

# Any scikit-learn estimator. Its parameters become config keys.
facebench.register("ridge", RidgeClassifier)


# Any function of one image, an array of shape (height, width) with grey levels from 0 to 255.
@facebench.register("gamma")
def gamma(image: np.ndarray, power: float = 0.5) -> np.ndarray:
    """Raises each grey level to a power."""
    return 255 * (image / 255) ** power


# With a `generator` parameter, it gets random numbers keyed by seed, repeat and image.
@facebench.register("dead_pixels")
def dead_pixels(image: np.ndarray, generator: np.random.Generator, rate: float = 0.1) -> np.ndarray:
    """Turns a random fraction of the pixels black."""
    return image * (generator.random(image.shape) >= rate)
