"""One member's weights: a safetensors file that says what it was trained as."""

from pathlib import Path

from safetensors import safe_open

from evenscan.config.base import Settings
from evenscan.learning.recipe import Architecture

_KEY = "evenscan/1"  # one key, since safetensors writes several in no fixed order


class Description(Settings):
    architecture: Architecture
    classes: tuple[str, ...]

    def as_metadata(self) -> dict[str, str]:
        return {_KEY: self.model_dump_json()}


def description_of(weights: Path) -> Description:
    with safe_open(weights, "numpy") as file:
        return Description.model_validate_json(file.metadata()[_KEY])
