"""write_model() and read_model(): a model's record in a file that says what it is."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.version import VERSION
from glmkit.model.model import Model
from glmkit.storage.entries import Entry, as_json, damaged
from glmkit.storage.kinds import model_of, record_of

PROGRAM = "glmkit"
FORMAT = 2


def _checksum(record: Any) -> str:
    canonical = json.dumps(record, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with a line for each entry, but that a list of numbers or texts stays on one."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        brackets = "{}"
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        lines = [_laid_out(item, inner) for item in value]
        brackets = "[]"
    else:
        return json.dumps(value, allow_nan=False)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"


def _replace_whole(path: Path, text: str) -> None:
    """The file is never seen half written, and one that was private stays so."""
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_text(text)  # a pipe takes it, and a folder or a read-only file refuses it
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _path_of(file: Any) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise GlmkitError(f"'file' must be a path or an open file, not a {type(file).__name__}.")
    return Path(file).expanduser().resolve()


@public
def write_model(model: Model, file: str | os.PathLike[str] | IO[Any]) -> None:
    """Keep a model, without its rows, in a JSON file that every later release reads.

    Parameters
    ----------
    model : Model
        A fit of any kind. ``m.save(file)`` is the same call.
    file : path or open file
        A file at the path is replaced whole, or not at all.

    See Also
    --------
    read_model

    Examples
    --------
    >>> import io
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> write_model(m, file := io.StringIO())
    >>> file.getvalue().splitlines()[1:3]
    [' "program": "glmkit",', ' "format": 2,']
    """
    record = as_json(record_of(model))
    heading = {"program": PROGRAM, "format": FORMAT, "written_by": VERSION}
    text = _laid_out(heading | {"sha256": _checksum(record), "model": record}) + "\n"
    if hasattr(file, "write"):
        file.write(text if hasattr(file, "encoding") else text.encode())
    else:
        _replace_whole(_path_of(file), text)


def _parsed(content: str | bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        opening = content[:100] if isinstance(content, str) else content[:100].decode("latin-1")
        if f'"{PROGRAM}"' in opening or not opening:
            raise damaged(f"it is cut short or is not JSON ({error})") from None
        raise GlmkitError(
            "This is not a model file from write_model(): it is not JSON, or is damaged from its "
            "first line. A pickle is opened by pickle.load(), and R's data by readRDS() or load()."
        ) from None


def _from_format_1(record: Any) -> Any:
    """It had no kept covariance, and no totals. A record of the wrong shape is refused later."""
    if not (isinstance(record, dict) and isinstance(record.get("rows"), dict)):
        return record
    return record | {"robust": None, "rows": record["rows"] | {"totals": None}}


def _record_in(content: Any) -> Entry:
    """The model's record, from a file that is ours, in a format that we know, and unchanged."""
    whole = Entry(content, "the file")
    if "program" not in whole or whole["program"].value != PROGRAM:
        raise GlmkitError(
            "This is not a model file from write_model(), but another program's JSON: it lacks "
            f'"program": "{PROGRAM}".'
        )
    if (number := whole["format"].whole(1)) > FORMAT:
        raise GlmkitError(
            f"The model file has the newer format {number}, and glmkit {VERSION} reads formats up "
            f"to {FORMAT}. Upgrade glmkit."
        )
    if whole["sha256"].text() != _checksum(whole["model"].value):
        raise damaged("it has changed since it was written, as its checksum shows")
    record = whole["model"].value
    return Entry(_from_format_1(record) if number == 1 else record, "model")


@public
def read_model(file: str | os.PathLike[str] | IO[Any], env: Mapping[str, Any] | None = None) -> Any:
    """Read a model that `write_model` kept. No code from the file is run.

    Parameters
    ----------
    file : path or open file
    env : dict, optional
        The functions of your own that the formula calls, and a link of your own, by name.

    Returns
    -------
    Model
        It prints, predicts and gives Wald tests as it did. For whatever needs its rows, fit it
        again by ``update(m, data=d)``.

    Examples
    --------
    >>> import io
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> m.save(file := io.StringIO())
    >>> predict(read_model(io.StringIO(file.getvalue())), {"Temp": [31]}, type="response")
            0
    0.9996088
    """
    if not isinstance(env, Mapping | None):
        raise GlmkitError(f"'env' must be a dict such as {{\"f\": f}}, not {env!r}.")
    try:
        content = file.read() if hasattr(file, "read") else _path_of(file).read_bytes()
    except UnicodeDecodeError as error:
        raise damaged(f"it is not text ({error})") from None
    return model_of(_record_in(_parsed(content)), env or {})
