// tiktoken's models list no merges. Their rule is to join the neighbours that spell the token of lowest rank.
#pragma once

#include <array>

#include "model/merging.hpp"

namespace piecework {

// The id of each single byte, or `kNoId`.
using ByteIds = std::array<Id, 256>;
ByteIds byte_ids_of(const StringTable& tokens);

// A symbol for each byte of `token`, in `room`. Their ends are not set.
std::span<Symbol> spell_bytes(std::string_view token, const ByteIds& byte_ids, std::vector<Symbol>& room);

struct RankedMerges {
  std::vector<Merge> merges;  // by which the rule makes each token, in order of rank
  Vocab unreached;            // the tokens that it never makes
};

// `ranks` has all single bytes, and no two tokens of one rank.
RankedMerges merges_of_ranks(const StringTable& ranks);

}  // namespace piecework
