// Merges each token of a vocabulary alone, to find the one merge that makes it.
//
// Inside the bytes that become a token, merging goes just as it would for those bytes alone, since nothing
// crosses their ends. So only the merge that ends that run can ever make the token, and all before it make
// shorter tokens. Taken by length, each token needs only the merges that were found before it.
#pragma once

#include <functional>

#include "model/merging.hpp"

namespace piecework {

// Returns the symbols that merging starts from, in `room`. They must not depend on their place in a word.
using SpellToken = std::function<std::span<Symbol>(std::string_view token, std::vector<Symbol>& room)>;

// Is given, a few at a time, the merge that would make each token of which the shorter tokens' merges leave
// two parts. Writes their `ranks`, with `kNoRank` for one that the model does not have.
using RankMerges = std::function<void(std::span<const Merge> merges, std::uint32_t* ranks)>;

// `results` goes by rank. If it is empty, a merge's rank is its result.
void merge_each_token(const StringTable& tokens, std::span<const Id> results, const SpellToken& spell,
                      const RankMerges& rank);

}  // namespace piecework
