"""The top of each command's report: the verdict, the findings and the main figures."""
