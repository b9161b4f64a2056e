"""The sections of the report, one subject a file. `report/contents.py` lists them."""
