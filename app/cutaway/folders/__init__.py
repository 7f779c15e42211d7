"""Turning many files into many results, in a way that can be stopped and run again."""
