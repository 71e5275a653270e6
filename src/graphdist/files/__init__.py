"""Tables in files. The libraries that parse them are imported on first use."""

from graphdist.files.errors import TableFileError
from graphdist.files.reading import read_table

__all__ = ["TableFileError", "read_table"]
