"""The losses of a training run."""

from io import BytesIO

from matplotlib.figure import Figure

from stride_ros.arrays import Floats
from stride_ros.files.atomic import write_atomically
from stride_ros.files.documents import FilePath


def save_losses(path: FilePath, losses: Floats) -> None:
    """Write a PNG of rows that each hold a step, the training loss and the held-out loss."""
    figure, picture = Figure(figsize=(7, 4), layout="constrained"), BytesIO()
    axes = figure.add_subplot(xlabel="step", ylabel="denoising loss")
    axes.plot(losses[:, 0], losses[:, 1:], label=["training paths", "held-out paths"])
    axes.legend()
    figure.savefig(picture, format="png")
    write_atomically(path, picture.getvalue())
