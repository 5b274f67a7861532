#include "model/live_merges.hpp"

namespace piecework {

std::vector<Merge> live_merges(std::span<const Merge> merges, const StringTable& tokens,
                               const SpellToken& spell) {
  constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
  if (merges.size() >= kNoRank) return {merges.begin(), merges.end()};  // for `MergeTable` to refuse

  // A list of the merges that give each token, from the last, as a repeated pair takes its last rank.
  std::vector<std::uint32_t> last(tokens.id_limit(), kNoRank), earlier(merges.size());
  std::vector<Id> results(merges.size());
  for (std::uint32_t rank = 0; rank < merges.size(); ++rank) {
    const Id result = results[rank] = merges[rank].result;
    if (static_cast<std::size_t>(result) < last.size()) earlier[rank] = std::exchange(last[result], rank);
  }

  std::vector<bool> is_live(merges.size());
  merge_each_token(tokens, results, spell, [&](std::size_t entry, std::span<const Symbol> parts) {
    std::uint32_t rank = parts.size() == 2 ? last[tokens.id_at(entry)] : kNoRank;
    while (rank != kNoRank && (merges[rank].left != parts[0].id || merges[rank].right != parts[1].id)) {
      rank = earlier[rank];
    }
    if (rank != kNoRank) is_live[rank] = true;
    return rank;
  });
  std::vector<Merge> live;
  live.reserve(tokens.size());
  for (std::size_t rank = 0; rank < merges.size(); ++rank) {
    if (is_live[rank]) live.push_back(merges[rank]);
  }
  return live;
}

}  // namespace piecework
