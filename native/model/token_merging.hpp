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

// Given what the shorter tokens' merges leave of an entry, returns the rank of the merge that joins those
// parts, if they are two and there is one. Otherwise `kNoRank`.
using JoinParts = std::function<std::uint32_t(std::size_t entry, std::span<const Symbol> parts)>;

// `results` goes by rank. If it is empty, a merge's rank is its result.
void merge_each_token(const StringTable& tokens, std::span<const Id> results, const SpellToken& spell,
                      const JoinParts& join);

}  // namespace piecework
