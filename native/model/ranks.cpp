#include "model/ranks.hpp"

#include <algorithm>
#include <numeric>

#include "model/heap_merging.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;

// A table of merges that can be added to. A merge's rank is its result.
class GrowingMerges {
 public:
  explicit GrowingMerges(std::size_t most) : slots_(std::bit_ceil(most + most / 2 + 1), kEmpty) {}

  void add(const Merge& merge) noexcept {
    const std::uint64_t pair = MergeTable::pair_of(merge.left, merge.right);
    slots_[place_of(pair)] = pair << 22 | static_cast<std::uint32_t>(merge.result);
  }
  std::uint32_t rank_of(Id left, Id right) const noexcept {
    return slots_[place_of(MergeTable::pair_of(left, right))] & kNoRank;
  }
  static Id result_of(std::uint32_t rank) noexcept { return static_cast<Id>(rank); }

 private:
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};

  std::size_t place_of(std::uint64_t pair) const noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = (pair * kSpread >> 32) * slots_.size() >> 32;
    while (slots_[place] != kEmpty && slots_[place] >> 22 != pair) place = (place + 1) & mask;
    return place;
  }

  std::vector<std::uint64_t> slots_;
};

constexpr std::size_t kMostScanned = 64;

std::span<Symbol> merge_by_scan(const GrowingMerges& merges, std::span<Symbol> parts) {
  std::uint32_t ranks[kMostScanned] = {};  // of each part with the next
  std::size_t count = parts.size();
  const auto rate = [&](std::size_t left) {
    if (left < count - 1) ranks[left] = merges.rank_of(parts[left].id, parts[left + 1].id);
  };
  for (std::size_t i = 0; i < count; ++i) rate(i);
  while (count > 2) {
    const std::size_t left = std::min_element(ranks, ranks + count - 1) - ranks;
    if (ranks[left] == kNoRank) break;
    parts[left].id = merges.result_of(ranks[left]);
    --count;
    for (std::size_t i = left + 1; i < count; ++i) parts[i] = parts[i + 1], ranks[i - 1] = ranks[i];
    rate(left - 1);
    rate(left);
  }
  return parts.first(count);
}

}  // namespace

ByteIds byte_ids_of(const StringTable& tokens) {
  ByteIds ids;
  for (std::size_t byte = 0; byte < ids.size(); ++byte) {
    ids[byte] = tokens.find(std::string(1, static_cast<char>(byte)));
  }
  return ids;
}

// Wherever the rule makes a token, nothing outside has touched its bytes. So it is always made by one merge:
// the last that the rule takes on those bytes alone. All before that one make shorter tokens, and are known.
RankedMerges merges_of_ranks(const StringTable& ranks) {
  std::vector<std::uint32_t> entries(ranks.size());
  std::iota(entries.begin(), entries.end(), 0);
  std::ranges::stable_sort(entries, {}, [&](std::size_t entry) { return ranks.token_at(entry).size(); });

  const ByteIds byte_ids = byte_ids_of(ranks);
  GrowingMerges known(ranks.size());
  RankedMerges found;
  std::vector<Symbol> bytes;
  for (const std::size_t entry : entries) {
    const std::string_view token = ranks.token_at(entry);
    if (token.size() < 2) continue;
    if (token.size() > kMostScanned || entry % 1024 == 0) poll_interrupt();
    bytes.clear();
    for (const char& byte : token) bytes.push_back({byte_ids[byte_at(&byte)], 0});
    const auto parts = bytes.size() > kMostScanned ? merge_by_heap(known, bytes, MergeOrder::kOneAtATime)
                                                   : merge_by_scan(known, bytes);
    if (parts.size() == 2) {
      known.add(found.merges.emplace_back(Merge{parts[0].id, parts[1].id, ranks.id_at(entry)}));
    } else {
      found.unreached.push_back({std::string(token), ranks.id_at(entry)});
    }
  }
  std::ranges::stable_sort(found.merges, {}, &Merge::result);
  return found;
}

}  // namespace piecework
