"""The HTTP service. Nothing outside this package imports FastAPI."""
