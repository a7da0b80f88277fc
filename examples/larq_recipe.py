"""A binary network in Larq, converted so that all of it runs in integers.

    pip install "tensorflow==2.15.*" larq
    python larq_recipe.py
    edgeq verify larq.tflite --on stm32 --port emu

Larq needs Keras 2, and so an environment of its own. The script also writes larq.npz, with some
inputs and the outputs that Keras gives for them.
"""

from pathlib import Path

import larq
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

WEIGHTS = {"kernel_quantizer": "ste_sign", "kernel_constraint": "weight_clip", "use_bias": False}


def network() -> tf.keras.Model:
    """Takes pixels from 0 to 1. Their 8-bit quantizer keeps the first layer out of float."""
    pixels, two_bits = larq.quantizers.DoReFa(k_bit=8), larq.quantizers.DoReFa(k_bit=2)
    padded = {"padding": "same", "pad_values": 1.0}
    return tf.keras.Sequential(
        [
            layers.Input((28, 28, 1)),
            larq.layers.QuantConv2D(32, 3, input_quantizer=pixels, **WEIGHTS),
            layers.MaxPool2D(),
            layers.BatchNormalization(momentum=0.9),
            larq.layers.QuantConv2D(64, 3, input_quantizer="ste_sign", **padded, **WEIGHTS),
            layers.MaxPool2D(),
            layers.BatchNormalization(momentum=0.9),
            larq.layers.QuantConv2D(64, 3, input_quantizer=two_bits, **WEIGHTS),
            layers.BatchNormalization(momentum=0.9),
            layers.Flatten(),
            larq.layers.QuantDense(10, input_quantizer="ste_sign", **WEIGHTS),
            layers.BatchNormalization(momentum=0.9),
            layers.Softmax(),
        ]
    )


def main() -> None:
    tf.keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    pictures = random.integers(0, 256, (64, 28, 28, 1)).astype(np.float32) / 255  # use your own
    labels = random.integers(10, size=len(pictures))
    model = network()
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(pictures, labels, batch_size=8, epochs=4, verbose=0)

    # Without the converter's optimizations, which would turn the signs into int8.
    Path("larq.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    np.savez("larq.npz", inputs=pictures, outputs=model(pictures))


if __name__ == "__main__":
    main()
