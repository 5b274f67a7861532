#include "model/merge_table.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"

namespace piecework {
namespace {

constexpr std::uint64_t kEmptySlot = ~std::uint64_t{0};

}  // namespace

void MergeTable::build(std::span<const Merge> merges, TableWriter& writer) {
  if (merges.size() >= kNoRank) throw Error(Error::kLimit, "A model may have at most 4,194,302 merges.");
  const bool results_rise =
      std::ranges::adjacent_find(merges, std::greater_equal{}, &Merge::result) == merges.end();
  std::vector<std::uint64_t> entries;
  std::vector<Id> results;
  for (const auto [left, right, result] : merges) {
    entries.push_back(pair_of(left, right) << 22 | (results_rise ? result : results.size()));
    if (!results_rise) results.push_back(result);
  }
  std::ranges::sort(entries, std::greater{});
  entries.erase(std::ranges::unique(entries, {}, [](std::uint64_t entry) { return entry >> 22; }).begin(),
                entries.end());

  std::vector<Bucket> buckets(entries.size() / 4 + 1);
  std::vector<std::uint64_t> slots(entries.size() + entries.size() / 8 + 1);
  std::uint64_t seed = 0xD6E8FEB86659FD93;
  while (!try_to_place(entries, seed, buckets, slots)) seed *= kSpread;
  writer.array(buckets);
  writer.array(slots);
  writer.array(results);
  writer.value(seed);
}

// The fullest buckets choose first, while most slots are free.
bool MergeTable::try_to_place(std::span<const std::uint64_t> entries, std::uint64_t seed,
                              std::span<Bucket> buckets, std::span<std::uint64_t> slots) {
  const auto hash_of = [&](std::uint64_t entry) { return (entry >> 22) * seed; };
  std::vector<std::vector<std::uint64_t>> members(buckets.size());
  std::ranges::fill(buckets, Bucket{});
  for (const std::uint64_t entry : entries) {
    const std::size_t index = scale(hash_of(entry), buckets.size());
    members[index].push_back(entry);
    buckets[index].filter |= filter_bits(hash_of(entry));
  }
  std::vector<std::size_t> order(buckets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) { return members[index].size(); });

  std::ranges::fill(slots, kEmptySlot);
  const auto fits = [&](std::span<const std::uint64_t> group, std::uint16_t pilot) {
    const auto slot = [&](std::size_t i) -> auto& {
      return slots[slot_of(hash_of(group[i]), pilot, slots.size())];
    };
    std::size_t placed = 0;
    for (; placed < group.size() && slot(placed) == kEmptySlot; ++placed) slot(placed) = group[placed];
    if (placed == group.size()) return true;
    while (placed > 0) slot(--placed) = kEmptySlot;
    return false;
  };
  poll_interrupt();
  for (const std::size_t index : order) {
    while (!fits(members[index], buckets[index].pilot)) {
      if (++buckets[index].pilot == 0) return false;
    }
  }
  return true;
}

}  // namespace piecework
