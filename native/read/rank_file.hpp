// The quick way to read a .tiktoken file. Plain twin, for all other layouts and all errors:
// formats/tiktoken.py.
#pragma once

#include "model/string_table.hpp"

namespace piecework {

// Throws `Untidy` for anything but padded base64 of at least one byte.
std::string from_base64(std::string_view text);

// Throws `Untidy` unless the file is as tiktoken writes it: on each line a token in base64, one space and a
// rank that is greater than the last.
void read_ranks(std::string_view file, StringTable::Builder& tokens);

}  // namespace piecework
