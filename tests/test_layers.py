"""Imports point one way, and the inner layers need no Spark."""

import ast
from pathlib import Path

import intertx_spark

PACKAGE = Path(intertx_spark.__file__).parent
LAYERS = ["cli", "api", "report", "model", "storage", "cluster", "prepare", "readers", "sql", "mining", "kernels"]


def imports(layer):
    for file in [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = [node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((file.name, ".".join([*module, alias.name]).split(".")) for alias in node.names)


def test_no_layer_imports_one_above_it():
    found = {
        (layer, name[1]) for layer in LAYERS for _, name in imports(layer) if name[0] == "intertx_spark" and name[1:]
    }
    between = {(layer, used) for layer, used in found if used in LAYERS}
    assert ("mining", "kernels") in between
    assert [(layer, used) for layer, used in between if LAYERS.index(used) < LAYERS.index(layer)] == []


def test_the_miner_and_its_kernels_import_no_spark():
    assert [file for layer in LAYERS[-2:] for file, name in imports(layer) if name[0] in ("pyspark", "py4j")] == []
