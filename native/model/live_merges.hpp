// Leaves out the merges that no word ever uses.
//
// A converted vocabulary lists each way to split a token, which is twice what is needed. Inside the bytes
// that become a token, merging goes just as it would for those bytes alone, since nothing crosses their ends.
// So only the merge that ends that run can ever make the token. A merge that is never chosen has no effect on
// the rest.
#pragma once

#include <functional>

#include "model/merge_table.hpp"

namespace piecework {

// `spell(token, symbols)` appends the symbols that merging starts from, which must not depend on their place.
std::vector<Merge> live_merges(std::vector<Merge> merges, const StringTable& tokens,
                               const std::function<void(std::string_view, std::vector<Id>&)>& spell);

}  // namespace piecework
