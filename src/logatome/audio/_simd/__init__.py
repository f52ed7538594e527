"""Compiled code: the only package that imports Numba or llvmlite.

Features and hidden Markov models do the same arithmetic on many short frames. A processor can do
it on several at once with its vector (SIMD) instructions, but neither NumPy nor Numba arranges
that across frames by itself. So this package gives Numba a type that holds sixteen float32 numbers,
called lanes. A kernel is written as if for one frame or one stimulus, and runs on one in each lane.

- `lanes` has the type, its operations, and `kernel`, which compiles a function that uses them.
- `batches` lays the features of sixteen stimuli side by side, for the kernels of the recognisers.
- `spectra` computes the FFT and the filterbank of sixteen frames at once, for every front end.
- `compiled`, below, is for plain loops that need no lanes.

LLVM maps the lanes to whatever vector registers the processor has. Lanes never mix, so the result
for a stimulus does not depend on which others were computed with it, which BLAS does not promise.

Kernels do not check their indices: the Python function that calls one checks the shapes. We use
parts of Numba that may change between releases, so `pyproject.toml` bounds Numba and llvmlite
from above. To raise the bounds, install the new versions and run `tests/audio/test_simd.py`, which
compares every operation and kernel with plain NumPy.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _KeptCode(FunctionCache):
    """Numba's store of machine code, read without setting up the compiler.

    Numba would first import its version of every NumPy function, which takes longer than a small
    study's training. Finished code needs only the runtime, and compiling sets up the rest itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Numba's decorator `njit`, set to let other threads run and to keep the machine code on disk,
    if there is a place for it."""
    if function is None:
        return partial(compiled, **options)
    dispatcher = njit(function, nogil=True, **options)
    try:
        dispatcher._cache = _KeptCode(function)
    except RuntimeError:  # Numba's "no locator available"
        warnings.warn(
            "Neither logatome's folder nor your home can be written to, so each command compiles "
            "its code again. To keep that code, set NUMBA_CACHE_DIR to a folder of your own.",
            stacklevel=1,
        )
    return dispatcher
