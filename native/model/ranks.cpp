#include "model/ranks.hpp"

#include <algorithm>
#include <numeric>

#include "model/scan_merging.hpp"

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
    if (std::max(merge.left, merge.right) < kGridSide)
      grid_[merge.left * kGridSide + merge.right] = merge.result;
  }

  std::uint32_t rank_of(Id left, Id right) const noexcept {
    if ((left | right) < kGridSide) return grid_[left * kGridSide + right];
    if (left == kNoSymbol || right == kNoSymbol) return kNoRank;
    return slots_[place_of(MergeTable::pair_of(left, right))] & kNoRank;
  }
  static Id result_of(std::uint32_t rank) noexcept { return static_cast<Id>(rank); }

 private:
  static constexpr Id kGridSide = MergeTable::kGridSide;
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};

  std::size_t place_of(std::uint64_t pair) const noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = (pair * kSpread >> 32) * slots_.size() >> 32;
    while (slots_[place] != kEmpty && slots_[place] >> 22 != pair) place = (place + 1) & mask;
    return place;
  }

  std::vector<std::uint64_t> slots_;
  std::vector<std::uint32_t> grid_ = std::vector(kGridSide * kGridSide, kNoRank);
};

}  // namespace

ByteIds byte_ids_of(const StringTable& tokens) {
  ByteIds ids;
  for (std::size_t byte = 0; byte < ids.size(); ++byte) {
    ids[byte] = tokens.find(std::string(1, static_cast<char>(byte)));
  }
  return ids;
}

std::span<Symbol> spell_bytes(std::string_view token, const ByteIds& byte_ids, std::vector<Symbol>& room) {
  room.clear();
  for (const char& byte : token) room.push_back({byte_ids[byte_at(&byte)], 0});
  return room;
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
    const auto parts = merge_whole(known, spell_bytes(token, byte_ids, bytes), MergeOrder::kOneAtATime);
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
