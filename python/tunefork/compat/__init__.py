"""Translates Kernel Tuner's calls into problems and settings, and trials into its results."""
