"""The bundled examples. Each is a function in a module of this folder, whose docstring says what it shows."""

from collections.abc import Callable
from importlib import import_module

from loopwright.diagrams import Diagram
from loopwright.errors import DiagramError, suggest

MODULES: dict[str, str] = {
    # The name of each example, and the module that holds its function.
    "wing_rock_indirect": "adaptive",
    "wing_rock_direct": "adaptive",
    "ball_beam_indirect": "adaptive",
    "ball_beam_direct": "adaptive",
    "carts_direct_mrac": "schemes",
    "carts_indirect_mrac": "schemes",
    "arm_l1": "schemes",
    "servo_adrc": "schemes",
    "hill_extremum_seeking": "schemes",
    "lag_mit_rule": "schemes",
    "motor_self_tuning": "schemes",
    "tanker_fmrlc": "tanker",
    "tanker_rbf": "tanker",
    "cart_pole_critic": "critics",
    "dhp_moving_reference": "critics",
    "dhp_tracking": "critics",
    "plant_identification": "learning",
    "time_varying_line": "learning",
    "tanker_pd": "tuning",
    "tanker_ga": "tuning",
    "tanker_spsa": "tuning",
    "wing_rock_gains": "tuning",
    "surge_tank_genetic": "tuning",
    "instinct_lifetime": "tuning",
    "instinct_evolution": "tuning",
}


def builder(name: str) -> Callable[[], Diagram]:
    if name not in MODULES:
        raise DiagramError(f"There is no example '{name}'. {suggest(name, MODULES)}")
    build: Callable[[], Diagram] = getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
    return build


def example(name: str) -> Diagram:
    """A new copy of one of the bundled examples."""
    return builder(name)()
