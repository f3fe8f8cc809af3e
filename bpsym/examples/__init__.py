"""The bundled models. Each is a file here, named as the command line knows it."""

from pathlib import Path

FOLDER = Path(__file__).parent


def example_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def example_path(name: str) -> Path:
    return FOLDER / f"{name}.toml"
