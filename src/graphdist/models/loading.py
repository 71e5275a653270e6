"""Read a model file."""

from typing import Any

from graphdist._runtime.storage import FilePath
from graphdist.models._files.archive import read_model


def load(path: FilePath) -> Any:
    """Return the fitted model in a file that its `save` wrote. It predicts as that one did.

    The file holds data alone, so reading it runs none of its author's code.

    Raises
    ------
    ValueError
        If the file is no model file, is cut short or damaged, or is from a newer graphdist.

    Examples
    --------
    >>> import tempfile
    >>> from graphdist.models import IDWRegressor
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     IDWRegressor(power=1).fit({"x": [0.0, 4.0]}, [10, 20]).save(f"{folder}/line.model")
    ...     load(f"{folder}/line.model").predict({"x": [1.0]})
    array([12.5])
    """
    return read_model(path)
