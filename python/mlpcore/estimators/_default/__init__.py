"""The trainer of the default model."""
