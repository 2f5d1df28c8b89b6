"""A network and how it is trained. `learning.recipe` fills in what is left unset."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from evenscan.config.base import Settings

# Snakemake's --config gives nested numbers as text.
_UNQUOTED = BeforeValidator(lambda given: int(given) if str(given).isdigit() else given)


class Model(Settings):
    depth: Annotated[Literal[10, 18, 34, 50, 101], _UNQUOTED] = 50
    width: int = Field(64, ge=1, le=256)
    stem: Annotated[Literal[3, 7], _UNQUOTED] | None = None  # the side of the first kernel
    pretrained: str | None = Field(None, min_length=1)  # "imagenet", or a safetensors file
    recipe: Literal["default", "plain"] = "default"
    passes: int = Field(250_000, ge=2, le=20_000_000)
    epochs: int | None = Field(None, ge=1, le=10_000)
    batch_size: int | None = Field(None, ge=2)  # batch normalisation needs two samples
    learning_rate: float | None = Field(None, gt=0)
    patience: PositiveInt | None = None
    augment: bool | None = None
    mirror: bool = False
    compile: bool | None = None
    threads: int | None = Field(None, ge=1, le=1024)

    @property
    def cpu_threads(self) -> int:
        """Threads for training on a CPU. Rounding depends on them, so the machine has no say."""
        return self.threads or (1 if self.width < 32 else 4)

    @property
    def pretrained_files(self) -> list[Path]:
        """The file that `pretrained` names, if it names one and that exists."""
        path = Path(self.pretrained or "").expanduser()
        return [path] if path.is_file() else []

    @model_validator(mode="after")
    def _pretrained_weights_fit(self) -> Self:
        if self.pretrained and (self.depth not in (18, 50) or self.width != 64 or self.stem == 3):
            raise ValueError(
                "pretrained weights exist for depth 18 or 50 with width 64 and stem 7. "
                "Use those, or remove 'pretrained'."
            )
        return self
