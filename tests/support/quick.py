"""The plugin behind --quick. A test is skipped where it asks for a large library or a download."""

import os
import sys

import pytest

from support import models

LARGE_LIBRARIES = {"datasets", "langchain_text_splitters", "megatron", "ray", "torch", "transformers"}

LEFT_OUT = (
    # These need a library or a download in a way that no skip catches, as in another process.
    "tests/cli/test_verify.py",
    "tests/families/test_configuration.py::test_a_silent_hub_does_not_block_a_cached_model",
    "tests/formats/test_gguf_hub.py",
    "tests/formats/test_hub.py",
    "tests/test_docs.py::test_the_commands_print_what_their_page_shows",
    "tests/test_docs.py::test_the_examples_run",
    "tests/test_kept.py::test_a_fresh_process_finds_all_that_pickles_name",
    # These are slow.
    "tests/cli/test_frame.py",
    "tests/engine/test_decoding.py::test_a_chain_decodes_as_in_tokenizers",
    "tests/engine/test_patterns.py::test_the_portable_kernels_pass_the_same_tests",
    "tests/engine/test_regexes.py::test_classes_follow_unicode_16",
    "tests/test_fuzz.py",
    "tests/test_limits.py",
    "tests/tokenizer/test_reopening.py",
    "tests/training/test_extending.py::test_every_new_token_can_be_produced",
)


class _LargeLibrarySkipper:
    def find_spec(self, name, path, target=None):
        if name in LARGE_LIBRARIES:
            pytest.skip(f"A quick run does not import {name}.", allow_module_level=True)


def pytest_configure(config):
    sys.meta_path.insert(0, _LargeLibrarySkipper())
    models.may_download = False
    os.environ["HF_HUB_OFFLINE"] = "1"
    config.option.deselect = [*(config.option.deselect or ()), *LEFT_OUT]


def pytest_ignore_collect(collection_path, config):
    return True if any(collection_path == config.rootpath / name for name in LEFT_OUT) else None
