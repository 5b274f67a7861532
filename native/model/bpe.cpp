#include "model/bpe.hpp"

#include <algorithm>
#include <array>

#include "base/parallel.hpp"

namespace piecework {
namespace {

// tiktoken's rule on a token's own bytes, until two parts are left. Wherever the token is made, nothing
// outside has touched those bytes, so this is the merge that makes it.
std::optional<Merge> last_merge_of(const VocabEntry& entry, const StringTable& ranks,
                                   std::vector<Symbol>& parts, std::vector<std::uint32_t>& joined) {
  const std::string_view token = entry.token;
  const auto rank_at = [&](std::size_t left) {  // kNoId becomes the greatest
    const std::size_t begin = left ? parts[left - 1].end : 0;
    return static_cast<std::uint32_t>(ranks.find(token.substr(begin, parts[left + 1].end - begin)));
  };
  parts.clear();
  joined.clear();
  for (std::uint32_t i = 0; i < token.size(); ++i) parts.push_back({ranks.find(token.substr(i, 1)), i + 1});
  for (std::size_t i = 0; i + 1 < parts.size(); ++i) joined.push_back(rank_at(i));
  while (parts.size() > 2) {
    const std::size_t left = std::ranges::min_element(joined) - joined.begin();
    if (static_cast<Id>(joined[left]) == kNoId) return std::nullopt;
    parts[left + 1].id = static_cast<Id>(joined[left]);
    parts.erase(parts.begin() + left);
    joined.erase(joined.begin() + left);
    if (left > 0) joined[left - 1] = rank_at(left - 1);
    if (left < joined.size()) joined[left] = rank_at(left);
  }
  return parts.size() == 2 ? std::optional(Merge{parts[0].id, parts[1].id, entry.id}) : std::nullopt;
}

}  // namespace

std::vector<Merge> resolve(const MergeList& merges, const StringTable& vocab,
                           std::string_view continuing_prefix) {
  std::vector<Merge> resolved;
  const auto id_of = [&](const std::string& token) {
    if (const Id id = vocab.find(token); id != kNoId) return id;
    throw Error(Error::kFileFormat, "Merge " + std::to_string(resolved.size() + 1) + " needs the token \"" +
                                        token.substr(0, 40) + "\", which the vocabulary lacks.");
  };
  for (const auto& [left, right] : merges) {
    const std::string result = left + right.substr(std::min(continuing_prefix.size(), right.size()));
    resolved.push_back({id_of(left), id_of(right), id_of(result)});
  }
  return resolved;
}

std::vector<Merge> merges_of_ranks(const Vocab& ranks) {
  const StringTable table = StringTable::of(ranks);
  std::vector<Merge> merges;
  std::vector<Symbol> parts;
  std::vector<std::uint32_t> joined;
  for (const VocabEntry& entry : ranks) {
    if (entry.token.size() > 64 || entry.id % 1024 == 0) poll_interrupt();
    if (const auto merge = last_merge_of(entry, table, parts, joined)) merges.push_back(*merge);
  }
  std::ranges::stable_sort(merges, {}, &Merge::result);
  return merges;
}

}  // namespace piecework
