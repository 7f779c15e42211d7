"""Telling glibc's allocator when to give memory back. Other C libraries are left as they are."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def tune_allocator(*, keep_blocks_under: int, keep_free: int, heaps: int = 0) -> None:
    """Larger blocks go back to the system when freed, as does a heap's free end past `keep_free`.

    Left alone, glibc raises both limits as it runs, and opens eight heaps per core of the host.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, keep_blocks_under)
        mallopt(M_TRIM_THRESHOLD, keep_free)
        mallopt(M_ARENA_MAX, heaps)
