"""CSV files, workbooks and DataFrames, as tables of text."""
