import pytest

from graphdist.files import read_table


@pytest.fixture
def read(tmp_path):
    """Save some text or bytes as a file, and read it with the given options."""

    def save_and_read(content, name="runs.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return save_and_read
