"""The usual loop round a plant, in one call."""

from typing import Any

from loopwright.blocks import Constant
from loopwright.blocks.block import Block
from loopwright.diagrams import Diagram


def tracking_loop(
    plant: Block,
    controller: Block,
    command: Block | float = 0.0,
    model: Block | None = None,
    name: str = "tracking_loop",
    **simulation: Any,
) -> Diagram:
    """A diagram in which `controller` makes the output of `plant` follow the response of `model` to `command`.

    The blocks have those four names. Without a model, the command is a set-point whose derivatives count as zero.
    Other arguments, such as `stop`, become the diagram's settings.
    """
    loop = Diagram(name, simulation=simulation)
    reference = loop.add("command", command if isinstance(command, Block) else Constant(value=command))
    if model is not None:
        reference = (reference >> loop.add("model", model)).ys
    control, process = loop.add("controller", controller), loop.add("plant", plant)
    reference >> control.reference
    process.ys >> control.measured
    process.x >> control.x
    control >> process
    return loop
