#include "model/live_merges.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace piecework {
namespace {

constexpr std::size_t kLongestTried = 512;  // `merge_down_to_two` takes quadratic time

void merge_down_to_two(const MergeTable& table, std::vector<Id>& symbols, std::vector<std::uint32_t>& ranks) {
  const auto rank_at = [&](std::size_t at) { return table.rank_of(symbols[at], symbols[at + 1]); };
  ranks.clear();
  for (std::size_t at = 0; at + 1 < symbols.size(); ++at) ranks.push_back(rank_at(at));
  while (symbols.size() > 2) {
    const std::size_t at = std::ranges::min_element(ranks) - ranks.begin();
    if (ranks[at] == MergeTable::kNoRank) return;
    symbols[at] = table.result_of(ranks[at]);
    symbols.erase(symbols.begin() + at + 1);
    ranks.erase(ranks.begin() + at);
    if (at > 0) ranks[at - 1] = rank_at(at - 1);
    if (at < ranks.size()) ranks[at] = rank_at(at);
  }
}

}  // namespace

std::vector<Merge> live_merges(std::vector<Merge> merges, const StringTable& tokens,
                               const std::function<void(std::string_view, std::vector<Id>&)>& spell) {
  std::vector<std::uint32_t> ways(tokens.id_limit());  // to make each token
  for (const Merge& merge : merges) ++ways[merge.result];
  if (std::ranges::all_of(ways, [](std::uint32_t count) { return count < 2; })) return merges;
  for (std::size_t entry = 0; entry < tokens.size(); ++entry) {
    if (tokens.token_of(tokens.id_at(entry)) != tokens.token_at(entry)) return merges;  // two share an id
  }

  TableWriter writer;
  MergeTable::build(merges, writer);
  TableReader written(std::move(writer).finish());
  const MergeTable table(written);
  constexpr std::uint64_t kAnyPair = ~std::uint64_t{0}, kNoPair = kAnyPair - 1;
  std::vector<std::uint64_t> last_pair(ways.size(), kAnyPair);
  std::vector<Id> symbols;
  std::vector<std::uint32_t> ranks;
  for (std::size_t id = 0; id < ways.size(); ++id) {
    const auto token = tokens.token_of(static_cast<Id>(id));
    if (ways[id] < 2 || !token || token->size() > kLongestTried) continue;
    if (token->size() > 64 || id % 1024 == 0) poll_interrupt();
    symbols.clear();
    spell(*token, symbols);
    merge_down_to_two(table, symbols, ranks);
    last_pair[id] = symbols.size() == 2 ? MergeTable::pair_of(symbols[0], symbols[1]) : kNoPair;
  }
  std::erase_if(merges, [&](const Merge& merge) {
    const std::uint64_t live = last_pair[merge.result];
    return live != kAnyPair && live != MergeTable::pair_of(merge.left, merge.right);
  });
  return merges;
}

}  // namespace piecework
