"""The real mrjob imports this module, which Python no longer has. Its `distutils` comes from setuptools."""

from shlex import quote

__all__ = ["quote"]
