"""The losses of a training run."""

from matplotlib.figure import Figure

from stride_ros.arrays import Floats
from stride_ros.formats.files.documents import FilePath
from stride_ros.plotting.figure import write_figure


def save_losses(path: FilePath, losses: Floats) -> None:
    """Plot rows that each hold a step, the training loss and the held-out loss."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="denoising loss")
    axes.plot(losses[:, 0], losses[:, 1:], label=["training paths", "held-out paths"])
    axes.legend()
    write_figure(path, figure)
