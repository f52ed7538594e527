import numba
import pytest

from logatome.audio._simd import compiled


def test_code_is_compiled_where_it_cannot_be_kept(monkeypatch):
    def read_only(*_, **__):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching.tempfile, "TemporaryFile", read_only)
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        double = compiled(fastmath=True)(lambda x: 2 * x)
    assert double(21) == 42
