"""The character count of an ASCII file, in numpy. usage: ascii_counts.py INPUT"""

import sys

import numpy

counts = numpy.zeros(256, int)
with open(sys.argv[1], "rb") as file:
    while block := file.read(1 << 16):
        counts += numpy.bincount(numpy.frombuffer(block, numpy.uint8), minlength=256)
for code, count in enumerate(counts):
    if count and chr(code) not in "\r\n":
        print(chr(code), count, sep="\t")
