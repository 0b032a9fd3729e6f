"""The steps, settings and stored results that studies share."""
