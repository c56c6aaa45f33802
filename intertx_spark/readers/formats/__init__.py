"""One reader for each file format.

A new format is a module here whose function returns a `RawInput`. List it in `_READERS` in readers/sources.py, and its
file suffixes in `_FORMATS` in readers/inputs.py.
"""
