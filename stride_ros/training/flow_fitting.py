"""Trains a discrete flow model on token sequences, in torch."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.tasks.flow.markov_chain import MarkovChain
from stride_ros.tasks.flow.model import EPSILON, Model, Variant
from stride_ros.tasks.flow.network import FREE, Backend, TokenDenoiser
from stride_ros.training.loop import Weights, adamw, best_device, random_weights, train_loop

Draw = Callable[[Generator, int], tuple[Ints | Floats, Ints]]
"""Gives so many contexts and their plans, in which a FREE token is neither shown nor scored."""

_RATE = 5e-3
_FIRST_MULTIPLIER, _MULTIPLIER_RATE = 0.01, 0.01
_USUAL_SHARE = 0.8


def torch_backend(weights: Weights) -> Backend:
    """A network's operations in torch, with these weights."""
    device = next(iter(weights.values())).device

    def layer(name: str, inputs: Tensor) -> Tensor:
        outputs = functional.linear(inputs, weights[f"{name}.weight"].T, weights[f"{name}.bias"])
        return outputs.relu() if name.endswith("up") else outputs

    return Backend(
        torch,
        lambda array: torch.from_numpy(array).to(device),
        layer,
        lambda scores: scores.softmax(dim=-1),
        lambda values: functional.layer_norm(values, values.shape[-1:], eps=EPSILON),
    )


class FlowTrainer:
    """The network in torch, and its loss."""

    def __init__(self, network: TokenDenoiser, variant: Variant, bound: float, seed: int) -> None:
        device = best_device()
        self.network, self.causal, self.bound = network, variant == "cloning", bound
        self.chain = MarkovChain(network.streams, variant == "uniform")
        self.weights = random_weights(network.layer_sizes(), device, seed)
        for name, count in network.embeddings().items():
            # Their inputs are zero but for so many.
            self.weights[f"{name}.weight"].normal_(std=0.3 / count**0.5)
        self.log_multiplier = torch.tensor([math.log(_FIRST_MULTIPLIER)], device=device, requires_grad=True)
        for weight in self.weights.values():
            weight.requires_grad_()
        self.ops = torch_backend(self.weights)

    def loss(self, contexts: Ints | Floats, clean: Ints, pinned: Bools, rng: Generator) -> Tensor:
        """The actions' cross-entropy plus the mean of the other streams'.

        The bound adds nothing to the value, and two terms to the gradient: the weights gain by the actions'
        entropy times the multiplier, which rises while that entropy is under the bound and falls otherwise.
        """
        network, array = self.network, self.ops.array
        if self.causal:
            tokens, trust = clean, (pinned | (np.arange(len(network.streams)) == 0)).astype(np.float32)
            scored = ~pinned
        else:
            # A plan is settled in the first passes, so early times get most of the training.
            time = rng.random((len(clean), 1, 1)) ** 2
            tokens = np.where(pinned, clean, self.chain.corrupted(clean, time, rng))
            trust = self.chain.confidence(tokens, pinned, time)
            scored = trust < 1
        scored &= clean != FREE
        shares = array((scored / np.maximum(scored.sum(axis=(0, 1)), 1)).astype(np.float32))
        memory = network.encode(self.ops, contexts)
        logits = network.predict(self.ops, memory, tokens[:, None], trust[:, None], self.causal)[:, 0]
        logs = [part.log_softmax(dim=-1) for part in logits.split(network.streams, dim=-1)]
        places = torch.as_tensor(np.maximum(clean, 0) + np.cumsum((0, *network.streams[:-1])))
        errors = -(torch.cat(logs, dim=-1).gather(-1, places.to(logits.device)) * shares).sum(dim=(0, 1))
        entropy = -((logs[0].exp() * logs[0]).sum(dim=-1) * shares[..., 0]).sum()
        multiplier = self.log_multiplier[0].exp() * (self.bound > 0)
        bound = multiplier * (entropy.detach() - self.bound) - multiplier.detach() * entropy
        loss: Tensor = errors[0] + errors[1:].sum() / max(len(errors) - 1, 1) + bound - bound.detach()
        return loss


def _pins(shape: tuple[int, ...], usual: Sequence[Bools], rng: Generator) -> Bools:
    """Mostly the usual patterns; otherwise whole streams, whole steps and the first state, at random."""
    count, horizon, streams = shape
    first = (np.arange(horizon) == 0)[:, None] & (rng.random((count, 1, 1)) < 0.5)
    pins = first | (rng.random((count, 1, streams)) < rng.uniform(-1, 1, (count, 1, 1)))
    pins[..., 0] = False
    pins |= rng.random((count, horizon, 1)) < rng.uniform(-1, 1, (count, 1, 1))
    if usual:
        chosen = np.array([np.broadcast_to(each, shape[1:]) for each in usual])[
            rng.integers(len(usual), size=count)
        ]
        pins = np.where(rng.random((count, 1, 1)) < _USUAL_SHARE, chosen, pins)
    return np.asarray(pins)


def fit_flow(
    network: TokenDenoiser,
    draw: Draw,
    steps: int,
    variant: Variant = "mask",
    entropy: float = 0.3,
    batch: int = 64,
    seed: int = 0,
    seconds: float = math.inf,
    checkpoint: Path | None = None,
    report: Callable[[float, float], None] = lambda share, loss: None,
    notes: Mapping[str, Any] | None = None,
    pins: Sequence[Bools] = (),
) -> tuple[Model, Floats]:
    """Train, on CUDA if there is one. `train_loop` explains `seconds`, `checkpoint` and `report`.

    Args:
        entropy: The lower bound on an action's mean entropy [nats]. Cloning has none.
        pins: The (horizon, streams) patterns that sampling will pin, which then get most of the training.

    Returns:
        The model, and rows of a step, the loss until then, and the bound's multiplier.
    """
    model = Model(network, variant, {}, notes or {})
    bound, most = 0.0 if variant == "cloning" else entropy, math.log(network.streams[0])
    if not (steps > 0 and batch > 0 and seconds > 0):
        raise InvalidInput("steps, batch and seconds must be above 0")
    if not 0 <= bound <= most:
        raise InvalidInput(f"the entropy bound must be from 0 to {most:.3f} nats, not {bound}")
    trainer = FlowTrainer(network, variant, bound, seed)
    optimiser = adamw(trainer.weights.values())
    optimiser.add_param_group({"params": [trainer.log_multiplier], "lr": _MULTIPLIER_RATE, "weight_decay": 0})

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step])
        contexts, plans = draw(rng, batch)
        network.checked_contexts(contexts)
        network.checked_plans(plans, 3)
        return trainer.loss(contexts, plans, _pins(plans.shape, pins, rng), rng)

    settings = {"network": vars(network), "variant": variant, "entropy": entropy, "batch": batch}
    losses = train_loop(
        trainer.weights | {"log_multiplier": trainer.log_multiplier},
        optimiser,
        _RATE,
        loss,
        lambda: trainer.log_multiplier.exp().item(),
        json.loads(json.dumps({"steps": steps, "seed": seed, "notes": notes, **settings})),
        checkpoint,
        report,
        seconds,
    )
    weights = {name: weight.detach().cpu().numpy() for name, weight in trainer.weights.items()}
    return replace(model, weights=weights), losses
