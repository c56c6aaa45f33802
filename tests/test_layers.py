"""Imports point one way, and the inner layers need no Spark."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import intertx_spark

PACKAGE = Path(intertx_spark.__file__).parent
# A layer may import only those after it. "" is the package's own __init__.py.
LAYERS = [
    *("__main__", "cli", "ml", "", "api", "report", "model", "synthetic", "storage"),
    *("cluster", "prepare", "readers", "sql", "mining", "kernels", "items", "options"),
    *("fs", "cache", "machine", "clock", "sessions", "stopping", "limits", "errors", "version"),
]
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports(file):
    """Every module that a file imports, also inside functions, for type checkers only, or with import_module."""
    for node in ast.walk(ast.parse(file.read_text())):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                assert not level, f"{file} has a relative import"
                yield from (name if (name := f"{module}.{alias.name}") in FILES else module for alias in names)
            case ast.Call(func=ast.Name(id="import_module"), args=[ast.Constant(value=name)]):
                yield name


IMPORTS = {module: set(imports(file)) for module, file in FILES.items()}


def layer(module):
    return module.partition(".")[2].partition(".")[0]


def test_no_layer_imports_one_above_it():
    assert set(map(layer, FILES)) == set(LAYERS)
    pairs = [(module, used) for module in FILES for used in IMPORTS[module] if used in FILES]
    assert ("mining", "kernels") in {(layer(module), layer(used)) for module, used in pairs}
    assert [(module, used) for module, used in pairs if LAYERS.index(layer(used)) < LAYERS.index(layer(module))] == []


def test_no_modules_import_each_other_in_a_circle():
    assert "intertx_spark.api" in IMPORTS["intertx_spark"]
    TopologicalSorter(IMPORTS).prepare()  # raises CycleError, which lists the circle


def test_the_miner_and_its_kernels_import_no_spark():
    inner = [module for module in FILES if layer(module) in ("mining", "kernels")]
    assert [module for module in inner for used in IMPORTS[module] if used.startswith(("pyspark", "py4j"))] == []
