// The large members of tokenizer.json and tekken.json, read straight into tables.
//
// Each function throws `Untidy` rather than name a fault. Plain twins: formats/tokenizer_json/model.py
// and formats/tekken.py.
#pragma once

#include <map>

#include "model/merge_table.hpp"

namespace piecework {

// The members, as they are written, of the object that the keys in `path` lead to. The caller checks them,
// and the rest of the file.
std::map<std::string, std::string_view> find_members(std::string_view json,
                                                     std::span<const std::string> path);

// {"token": id, ...}
void read_ids(std::string_view json, StringTable::Builder& tokens);

// [["token", score], ...]. Returns the scores.
std::vector<double> read_pieces(std::string_view json, StringTable::Builder& tokens);

// [["left", "right"], "left right", ...], of tokens in `vocab`. The right one loses `prefix` in the result.
Buffer<Merge> read_merges(std::string_view json, const StringTable& vocab, std::string_view prefix);

// [{"rank": 0, "token_bytes": "AA==", "token_str": "\u0000"}, ...]. The ids go from `first` to before
// `limit`.
void read_tekken_ranks(std::string_view json, Id first, Id limit, StringTable::Builder& tokens);

}  // namespace piecework
