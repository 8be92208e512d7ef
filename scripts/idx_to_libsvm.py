"""Writes gzipped IDX images and labels (the format of MNIST) as LIBSVM, with pixels in [0, 1]."""

import argparse
import gzip
import operator
import struct
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("labels", type=Path)
    args = parser.parse_args()

    with gzip.open(args.images) as images, gzip.open(args.labels) as labels:
        _, _, height, width = struct.unpack(">4I", images.read(16))
        labels.seek(8)
        # Looking up the text of each (pixel, shade) is many times quicker than formatting it.
        texts = [
            [b""] + [b" %d:%.3g" % (pixel, shade / 255) for shade in range(1, 256)]
            for pixel in range(1, height * width + 1)
        ]
        for label in labels.read():
            row = b"".join(map(operator.getitem, texts, images.read(len(texts))))
            sys.stdout.buffer.write(b"%d%b\n" % (label, row))


if __name__ == "__main__":
    main()
