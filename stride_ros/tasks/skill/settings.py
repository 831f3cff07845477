"""How a skill is learned."""

from __future__ import annotations

from typing import Annotated, Literal

from stride_ros.settings import between, settings


@settings
class Learning:
    """The shape of a skill, and its training.

    Attributes:
        variant: The flow's noise, `mask` or `uniform`. The baselines are `cloning`, which writes the same
            tokens from first to last, and `regression`, which has no tokens.
        chunk: The actions that one token stands for.
        horizon: The tokens in a plan.
        codes: The values that a token can take.
        width: The units in a layer of each network.
        layers: The residual blocks in each.
        noise: What training adds to the observations, in their standard deviations.
        steps: The batches that each network is trained on.
        batch: The examples in a batch.
        seed: Chooses the first weights and the batches.
    """

    variant: Literal["mask", "uniform", "cloning", "regression"] = "mask"
    chunk: Annotated[int, between(1, 32)] = 2
    horizon: Annotated[int, between(1, 16)] = 4
    codes: Annotated[int, between(2, 1024)] = 64
    width: Annotated[int, between(1, 2048)] = 192
    layers: Annotated[int, between(1, 16)] = 3
    noise: Annotated[float, between(0, 1)] = 0.03
    steps: Annotated[int, between(1, 10**7)] = 3000
    batch: Annotated[int, between(1, 65_536)] = 256
    seed: Annotated[int, between(0, 10**9)] = 0
