// Leaves out the merges that no word ever uses.
//
// A converted vocabulary lists each way to split a token, which is twice what is needed: only one of them can
// ever make it (token_merging.hpp). A merge that is never chosen has no effect on the rest.
#pragma once

#include "model/token_merging.hpp"

namespace piecework {

// No two of `tokens` have one id, and a merge whose result is not among them is left out. A token of several
// symbols merges to itself if and only if it is the result of a merge that is returned.
std::vector<Merge> live_merges(std::span<const Merge> merges, const StringTable& tokens,
                               const SpellToken& spell);

// The tokens of several bytes that none of the `live` merges makes.
Vocab unreached_by(std::span<const Merge> live, const StringTable& tokens);

}  // namespace piecework
