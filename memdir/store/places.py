"""The per-user folders. Hooks import this, so it imports nothing that Python has not loaded already."""

import os


def config_folder() -> str:
    """Where the per-user settings and the list of registered memories are. It may not exist yet."""
    return _folder("XDG_CONFIG_HOME", "APPDATA", ".config")


def state_folder() -> str:
    """Where queues, logs and other state of this machine are. It may not exist yet."""
    return _folder("XDG_STATE_HOME", "LOCALAPPDATA", os.path.join(".local", "state"))


def config_file() -> str:
    return os.path.join(config_folder(), "config.toml")


def default_memory() -> str:
    return os.path.join(os.path.expanduser("~"), ".memctl")


def _folder(variable: str, on_windows: str, under_home: str) -> str:
    base = os.environ.get(variable) or (os.name == "nt" and os.environ.get(on_windows))
    return os.path.join(base or os.path.join(os.path.expanduser("~"), under_home), "memctl")
