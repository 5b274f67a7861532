import pytest
from support import corpora


@pytest.fixture
def small_steps(monkeypatch):
    for step in corpora.SMALL_STEPS:
        monkeypatch.setattr(*step)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder of inputs that no test changes."""
    folder = tmp_path_factory.mktemp("corpus") / "inputs"
    corpora.write_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def gpt2_documents(gpt2):
    """The corpus's ids, with an end token after each document that is not empty."""
    rows = [gpt2.encode(text, split_special_tokens=True) for text in corpora.documents(1500)]
    return [row and [*row, 50256] for row in rows]
