"""The settings of a run that a diagram carries."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from loopwright.blocks.types import Period, Time
from loopwright.blocks.values import explain, plain
from loopwright.errors import DiagramError

SolverName = Literal["auto", "euler", "rk4", "rk45", "dop853", "stiff"]


class Settings(BaseModel):
    """How a diagram is run when `simulate` is not told otherwise."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    stop: Time | None = Field(None, description="The time at which the run ends.")
    solver: SolverName = Field("auto", description="The integration method.")
    step: Period | None = Field(None, description="The step of euler and rk4, or the longest step of the others.")
    rtol: float = Field(1e-6, ge=1e-14, lt=1, description="The relative tolerance of adaptive solvers.")
    atol: float = Field(1e-9, gt=0, allow_inf_nan=False, description="The absolute tolerance of adaptive solvers.")
    seed: int = Field(0, ge=0, le=2**53, description="The seed of all noise.")

    def updated(self, changes: dict[str, Any]) -> Settings:
        """A copy with some settings changed, and checked."""
        try:
            return Settings(**({name: getattr(self, name) for name in self.model_fields_set} | changes))
        except ValidationError as error:
            raise DiagramError(
                *(f"simulation: {problem}" for problem in explain(error, Settings.model_fields))
            ) from None

    def to_data(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in self if name in self.model_fields_set}
