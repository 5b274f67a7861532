#include "model/live_merges.hpp"

#include <algorithm>

namespace piecework {

std::vector<Merge> live_merges(std::span<const Merge> merges, const StringTable& tokens,
                               const SpellToken& spell) {
  constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
  if (merges.size() >= kNoRank) return {merges.begin(), merges.end()};  // for `MergeTable` to refuse

  // A list of the merges that give each token, from the last, as a repeated pair takes its last rank.
  Buffer<std::uint32_t> last, earlier;
  last.resize(tokens.id_limit());
  earlier.resize(merges.size());
  std::ranges::fill(last, kNoRank);
  for (std::uint32_t rank = 0; rank < merges.size(); ++rank) {
    const std::size_t result = merges[rank].result;
    if (result < last.size()) earlier[rank] = std::exchange(last[result], rank);
  }
  // At most one merge a token is live. So where the results are in order, they can stand for the ranks.
  std::vector<Id> results;
  if (!std::ranges::is_sorted(merges, {}, &Merge::result)) {
    for (const Merge& merge : merges) results.push_back(merge.result);
  }

  std::vector<bool> is_live(merges.size());
  merge_each_token(tokens, results, spell, [&](std::span<const Merge> wanted, std::uint32_t* ranks) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if ((ranks[i] = last[wanted[i].result]) == kNoRank) continue;
      prefetch(&merges[ranks[i]]);
      prefetch(&earlier[ranks[i]]);
    }
    for (const auto [left, right, result] : wanted) {
      std::uint32_t& rank = *ranks++;
      while (rank != kNoRank && (merges[rank].left != left || merges[rank].right != right))
        rank = earlier[rank];
      if (rank == kNoRank) continue;
      is_live[rank] = true;
      if (results.empty()) rank = result;
    }
  });
  std::vector<Merge> live;
  live.reserve(tokens.size());
  for (std::size_t rank = 0; rank < merges.size(); ++rank) {
    if (is_live[rank]) live.push_back(merges[rank]);
  }
  return live;
}

Vocab unreached_by(std::span<const Merge> live, const StringTable& tokens) {
  std::vector<bool> is_made(tokens.id_limit());
  for (const Merge& merge : live) is_made[merge.result] = true;
  Vocab unreached;
  for (std::size_t entry = 0; entry < tokens.size(); ++entry) {
    const std::string_view token = tokens.token_at(entry);
    const Id id = tokens.id_at(entry);
    if (token.size() > 1 && !is_made[id]) unreached.push_back({std::string(token), id});
  }
  return unreached;
}

}  // namespace piecework
