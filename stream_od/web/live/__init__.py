"""A running worker over HTTP."""
