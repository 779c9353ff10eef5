"""The on-disk cache of compiled kernels: the one adapter over Numba's private cache classes.

Numba's own cache ignores changes to the kernels that a kernel inlines from other files, numbers its
data files in a way that concurrent processes can mix up, and fails without a writable directory.
Here each entry is one file, named by a hash of all that determines its machine code.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
lazy import platformdirs

from mojiscope.errors import UserError
from mojiscope.io.schema import hash_json
from mojiscope.io.writing import write_bytes

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _hash_kernel_sources() -> str:
    """Hash every module of the package that defines a kernel or uses Numba."""
    checksum = hashlib.sha256()
    for path in sorted(_PACKAGE_DIRECTORY.rglob("*.py")):
        source = path.read_bytes()
        if b"@kernel" in source or b"from numba" in source or b"import numba" in source:
            checksum.update(source)
    return checksum.hexdigest()


def _get_directories() -> list[Path]:
    """Return the cache directories, in the order in which they are tried."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR)]
    return [
        _PACKAGE_DIRECTORY / "__pycache__" / "kernels",
        platformdirs.user_cache_path("mojiscope") / "kernels",
    ]


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The compiled forms of one kernel. An entry that cannot be read or written is compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function_name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the compiled form for `signature` on this processor, or None."""
        # Loading needs only the runtime. `target_context.refresh()` would also import every
        # implementation that the compiler has, and SciPy's linear algebra.
        rtsys.initialize(target_context)
        file_name = self._get_file_name(signature, target_context.codegen())
        for directory in _get_directories():
            with suppress(OSError):
                content = (directory / file_name).read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Write `compiled` into the first directory that is writable, if any is."""
        file_name = self._get_file_name(signature, compiled.codegen)
        payload = serialize.dumps(compiled._reduce())
        for directory in _get_directories():
            with suppress(OSError, UserError):
                write_bytes(directory / file_name, hashlib.sha256(payload).digest() + payload)
                return

    def _get_file_name(self, signature: Any, codegen: Any) -> str:
        processor = codegen.magic_tuple()  # the target triple, the model and its features
        versions = numba.__version__, sys.implementation.cache_tag
        key = hash_json(_hash_kernel_sources(), repr(signature), processor, versions)
        return f"{self._function_name}-{key}.nbc"
