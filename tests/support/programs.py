"""Programs that a test needs. Without one it skips, except in CI, where it fails."""

import os
import shutil

import pytest


def lacking(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def program(*names):
    found = (shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in names)
    return next(filter(None, found), None) or lacking(names[0])
