"""The examples in the docstrings of `irt` give what they show."""

import doctest
import importlib
import pkgutil

import numpy as np

import shadowcat as sc


def test_docstring_examples_run():
    names = [module.name for module in pkgutil.iter_modules(sc.irt.__path__, "shadowcat.irt.")]
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs={"sc": sc, "np": np}) for name in names
    ]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
