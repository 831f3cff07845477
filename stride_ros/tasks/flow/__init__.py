"""GenPlan: plans of tokens, denoised by discrete flow matching. It knows no domain, and needs no torch."""

from stride_ros.tasks.flow.model import Model, Variant
from stride_ros.tasks.flow.network import FREE, Network
from stride_ros.tasks.flow.perceptron import Perceptron

__all__ = ["FREE", "Model", "Network", "Perceptron", "Variant"]
