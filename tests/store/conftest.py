import pytest

from memdir.progress import Progress


class Listener(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, message):
        self.warnings.append(message)

    def heard(self, *words):
        return any(all(word in warning for word in words) for warning in self.warnings)


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
def memory(memory, listener):
    from memdir import Memory

    return Memory(memory.root, progress=listener)
