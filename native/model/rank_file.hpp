// The quick way to read a .tiktoken file. Plain twin, for all other layouts and all errors:
// formats/tiktoken.py.
#pragma once

#include "model/string_table.hpp"

namespace piecework {

// Empty unless the file is as tiktoken writes it: on each line a token in base64, one space and a rank that
// is greater than the last.
Vocab read_tidy_ranks(std::string_view file);

}  // namespace piecework
