"""Decompress a directory of shards on all cores with the fastest library, keeping nothing. usage: decompress.py DIR"""

import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

OPENERS = {".gz": "isal.igzip", ".zst": "zstandard", ".bz2": "bz2", ".xz": "lzma"}


def drain(path):
    suffix = os.path.splitext(path)[1]
    if suffix == ".deflate":
        from isal import isal_zlib

        with open(path, "rb") as file:
            inflater = isal_zlib.decompressobj()
            while packed := file.read(1 << 16):
                inflater.decompress(packed)
        return
    buffer = bytearray(1 << 18)
    with importlib.import_module(OPENERS[suffix]).open(path, "rb") as file:
        while file.readinto(buffer):
            pass


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(drain, [entry.path for entry in os.scandir(sys.argv[1])]))
