// tiktoken's models list no merges. Their rule is to join the neighbours that spell the token of lowest rank.
#pragma once

#include <array>

#include "model/merge_table.hpp"

namespace piecework {

// The id of each single byte, or `kNoId`.
using ByteIds = std::array<Id, 256>;
ByteIds byte_ids_of(const StringTable& tokens);

struct RankedMerges {
  std::vector<Merge> merges;  // by which the rule makes each token, in order of rank
  Vocab unreached;            // the tokens that it never makes
};

// `ranks` has all single bytes.
RankedMerges merges_of_ranks(const StringTable& ranks);

}  // namespace piecework
