"""The usual wirings of a plant, an actor, a critic and a utility."""

from typing import Any, Literal, get_args

from loopwright import blocks
from loopwright.blocks.block import Block
from loopwright.diagrams import Diagram
from loopwright.diagrams.handles import Handle
from loopwright.errors import DiagramError
from loopwright.library.critics.models import Episodes, PlantModel
from loopwright.library.critics.networks import Actor, Critic, share
from loopwright.library.critics.task import Divergence

Timing = Literal["now", "next"]


def critic_loop(
    plant: Block,
    actor: Actor,
    critic: Critic,
    utility: Block,
    *,
    sample_time: Any = None,
    model: Block | None = None,
    reference: Block | Diagram | None = None,
    exploration: Block | None = None,
    timing: Timing = "now",
    limit: float | None = 100.0,
) -> Diagram:
    """A diagram in which an actor learns to control a plant that has the input `u` and the output `x`.

    `sample_time` is the plant's by default. `model` has the inputs `x` and `u`, and is by default the plant's own
    equations; ADHDP needs none. `reference` gives the rows r[k+1] and r[k+2]. `exploration` is added to the action on
    its way to the plant. `timing` charges the utility on x[k] or on x[k+1]. A state beyond `limit` ends the run.
    """
    rate = {"sample_time": sample_time or plant.sample_time}
    if rate["sample_time"] is None:
        raise DiagramError("The plant has no sample time. Give one for learning, as in sample_time=0.02.")
    _check(actor, critic, model, timing)
    loop, tracking = Diagram(), reference is not None
    state = loop.add("plant", plant).x
    controller = loop.add("controller", actor.replace(tracking=tracking, **rate))
    judge = loop.add("critic", critic.replace(tracking=tracking, **rate))
    loop.add("utility", utility) >> judge.utility
    state >> controller.x
    judge.cost >> controller.cost
    share(controller, judge)
    share(judge, controller)
    applied = controller.u
    if exploration is not None:
        applied = (applied, loop.add("exploration", exploration.replace(**rate))) >> loop.add("action", blocks.Sum())
    applied >> loop.handle("plant").u
    if reference is not None:
        loop.add("reference", reference) >> loop.add("r", blocks.Select(index=0)) >> controller.reference
    if limit is not None:
        state >> loop.add("divergence", Divergence(limit=limit, **rate))
    if critic.method == "adhdp":
        _judge_last_step(loop, applied, timing, rate)
    else:
        loop.add("model", (model or _own_model(plant)).replace(**rate))
        _judge_next_step(loop, timing)
    return loop


def _check(actor: Actor, critic: Critic, model: Block | None, timing: Timing) -> None:
    for name, network, kind in (("actor", actor, Actor), ("critic", critic, Critic)):
        if not isinstance(network, kind):
            raise DiagramError(f"'{name}' is a {type(network).__name__}. Give {kind.__name__}(approximator=...).")
    if timing not in get_args(Timing):
        raise DiagramError(f"'timing' is {timing!r:.60}. Choose 'now' or 'next'.")
    if model is not None and critic.method == "adhdp":
        raise DiagramError("ADHDP learns from measured steps, so it has no use for a model. Leave 'model' out.")


def _own_model(plant: Block) -> Block:
    if isinstance(plant, Episodes):
        return PlantModel(plant=plant.plant, substeps=plant.substeps)
    return PlantModel(plant=plant)


def _judge_next_step(loop: Diagram, timing: Timing) -> None:
    """The critic looks at the step that the model predicts."""
    plant, controller, model = map(loop.handle, ("plant", "controller", "model"))
    plant.x >> model.x
    controller.u >> model.u
    step = {"x": plant.x, "next_x": model, "u": controller.u}
    if "reference" in loop:
        ahead = loop.handle("reference") >> loop.add("next_r", blocks.Select(index=1))
        step |= {"reference": loop.handle("r"), "next_reference": ahead}
    _show(loop, step, timing)


def _judge_last_step(loop: Diagram, applied: Handle, timing: Timing, rate: dict[str, Any]) -> None:
    """The critic looks at the step that the plant has just made."""

    def last(name: str, signal: Handle) -> Handle:
        delay: Handle = signal >> loop.add(name, blocks.UnitDelay(**rate))
        return delay

    plant, controller = loop.handle("plant"), loop.handle("controller")
    step = {"x": last("last_x", plant.x), "u": last("last_u", applied), "next_x": plant.x, "next_u": controller.u}
    if "reference" in loop:
        step |= {"reference": last("last_r", loop.handle("r")), "next_reference": loop.handle("r")}
    _show(loop, step, timing)
    # No step leads up to the first hit of a run, or of an episode.
    has_episodes = "ongoing" in loop.ports("plant", "output")
    stepped = plant.ongoing if has_episodes else last("started", loop.add("one", blocks.Constant(value=1)))
    stepped >> loop.handle("critic").learn


def _show(loop: Diagram, step: dict[str, Handle], timing: Timing) -> None:
    """Wire the signals of one step to those inputs of the critic and the utility that have their names."""
    charged = step | {"x": step["x" if timing == "now" else "next_x"]}
    for name, signals in (("critic", step), ("utility", charged)):
        for port in loop.ports(name, "input"):
            if port in signals:
                loop.connect(signals[port], f"{name}.{port}")
