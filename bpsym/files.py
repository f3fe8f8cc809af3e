"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from .errors import InputError, Place


def refuse_unwritable(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a path that is an input, a folder, or in no folder."""
    place = Place(str(path))
    if os.path.exists(path) and any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
        raise InputError("is an input, and writing would replace it", "Choose another output file.", place)
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError("is not a plain file", "Name a file to write.", place)
    if not os.path.isdir(Path(path).parent):
        raise InputError("lies in a folder that does not exist", "Create the folder first.", place)


def write_atomically(path: str | Path, data: bytes, inputs: Iterable[str | Path] = ()) -> None:
    """Replace the file in one move, keeping its mode and any link to it."""
    refuse_unwritable(path, inputs)
    target = Path(path).resolve()
    draft = target.parent / f".{uuid4().hex}.tmp"
    try:
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Check that you may write there."
        raise InputError(f"cannot be written: {error.strerror}", remedy, Place(str(path))) from None
