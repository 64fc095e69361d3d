"""Usage: with_pyshacl.py DATA SHAPES. Prints the focus node of each validation result."""

import gc
import os
import sys

import pyshacl
from rdflib import SH, Graph


def main(data_path: str, shapes_path: str) -> None:
    gc.disable()  # Everything built here stays live.
    data, shapes = Graph().parse(data_path), Graph().parse(shapes_path)
    _, report, _ = pyshacl.validate(data, shacl_graph=shapes, inference="none", inplace=True)
    for node in report.objects(None, SH.focusNode, unique=False):
        print(node)
    sys.stdout.flush()
    os._exit(0)  # Tearing the graphs down takes long.


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
