"""Marks for single cases of a parametrised test. pyproject.toml says what each means."""

import functools

import pytest

slow = functools.partial(pytest.param, marks=pytest.mark.slow)
required = functools.partial(pytest.param, marks=pytest.mark.required)
