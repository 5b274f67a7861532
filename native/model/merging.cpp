#include "model/merging.hpp"

#include <algorithm>
#include <utility>

#include "model/heap_merging.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
constexpr std::size_t kMostScanned = 62;  // with a guard on each side, a bit each in one word

// A pair's rank and place. The least is merged first.
using Priority = std::uint32_t;

constexpr Priority priority_of(std::uint32_t rank, std::uint32_t place) noexcept { return rank << 6 | place; }
std::uint32_t rank_of(Priority pair) noexcept { return pair >> 6; }
std::uint32_t place_of(Priority pair) noexcept { return pair & 63; }

constexpr Priority kNoPair = priority_of(kNoRank, 0);

// Merges a short word, a step at a time. It finds the first pair by a scan, and a symbol's neighbours in a
// mask of the living. Each method ends where it would wait for the table; `merge_by_scan` shows their order.
class Scan {
 public:
  void start(const MergeTable& merges, std::span<Symbol> symbols) noexcept {
    symbols_ = symbols.data();
    const std::uint32_t count = count_ = static_cast<std::uint32_t>(symbols.size());
    living_ = low_bits(count + 1) << 1 | 1;
    ids_[0] = ids_[count + 1] = kNoSymbol;
    std::uint32_t all_bits = 0;
    for (std::uint32_t i = 0; i < count; ++i) all_bits |= ids_[i + 1] = symbols[i].id;
    if (all_bits < MergeTable::kGridSide) {
      for (std::uint32_t i = 1; i < count; ++i) {
        pairs_[i] = priority_of(merges.rank_in_grid(ids_[i], ids_[i + 1]), i);
      }
      unranked_ = 0;
    } else {
      for (std::uint32_t i = 1; i < count; ++i) merges.begin(lookups_[i], ids_[i], ids_[i + 1]);
      unranked_ = count - 1;
    }
  }

  void aim_all(const MergeTable& merges) noexcept {
    for (MergeTable::Lookup& lookup : std::span(lookups_ + 1, unranked_)) merges.aim(lookup);
  }

  void aim(const MergeTable& merges) noexcept {
    for (const int i : {0, 1}) merges.aim(lookups_[i]);
  }

  void rank_pairs() noexcept {
    for (std::uint32_t i = 1, last = unranked_; i <= last; ++i) {
      pairs_[i] = priority_of(lookups_[i].rank(), i);
    }
    std::fill_n(pairs_ + count_, kWidth, kNoPair);
    lookups_[0] = lookups_[1] = {0, &kNoMerge};
    changed_[0] = changed_[1] = last_rank_ = 0;
  }

  // False if nothing is left to merge.
  PIECEWORK_ALWAYS_INLINE bool step(const MergeTable& merges, MergeOrder order) noexcept {
    for (const int i : {0, 1}) pairs_[changed_[i]] = priority_of(lookups_[i].rank(), changed_[i]);
    Priority best = first_pair();
    if (order == MergeOrder::kInRounds && rank_of(best) < last_rank_) best = rest_of_round(best);
    const std::uint32_t rank = last_rank_ = rank_of(best);
    if (rank == kNoRank) return false;
    const std::uint32_t left = place_of(best), right = after(left),
                        before = 63 - std::countl_zero((living_ & low_bits(left)) | 1);
    const Id result = ids_[left] = merges.result_of(rank);
    living_ ^= std::uint64_t{1} << right;
    pairs_[right] = kNoPair;
    merges.begin(lookups_[0], ids_[changed_[0] = before], result);
    merges.begin(lookups_[1], result, ids_[after(changed_[1] = left)]);
    return true;
  }

  std::span<Symbol> finish() const noexcept {
    std::size_t kept = 0;
    for (std::uint32_t place = 1; place <= count_;) {
      const std::uint32_t next = after(place);
      symbols_[kept++] = {ids_[place], symbols_[next - 2].end};
      place = next;
    }
    return {symbols_, kept};
  }

 private:
  static constexpr std::uint32_t kWidth = 16;  // most words take one round of the scan
  static constexpr std::uint64_t kNoMerge = ~std::uint64_t{0};

  std::uint32_t after(std::uint32_t place) const noexcept {
    return std::countr_zero((living_ & ~std::uint64_t{1} << place) | std::uint64_t{1} << 63);
  }

  // As a tree, so that few comparisons wait for another.
  template <std::size_t kCount>
  static Priority least_of(const Priority* at) noexcept {
    if constexpr (kCount == 1) {
      return *at;
    } else {
      return std::min(least_of<kCount / 2>(at), least_of<kCount / 2>(at + kCount / 2));
    }
  }

  Priority first_pair() const noexcept {
    Priority least = least_of<kWidth>(pairs_ + 1);
    for (std::uint32_t at = 1 + kWidth; at < count_; at += kWidth) {
      least = std::min(least, least_of<kWidth>(pairs_ + at));
    }
    return least;
  }

  Priority rest_of_round(Priority otherwise) const noexcept {
    const Priority* const end = pairs_ + count_;
    const Priority* const next = std::ranges::find(pairs_ + 1, end, last_rank_, rank_of);
    return next == end ? otherwise : *next;
  }

  Symbol* symbols_;
  std::uint64_t living_;
  std::uint32_t count_, unranked_, last_rank_;
  std::uint32_t changed_[2];  // the places of the first two look-ups, once merging has begun
  Priority pairs_[kMostScanned + kWidth];
  Id ids_[kMostScanned + 2];
  MergeTable::Lookup lookups_[kMostScanned];
};

std::span<Symbol> merge_by_scan(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  Scan scan;
  scan.start(merges, symbols);
  scan.aim_all(merges);
  scan.rank_pairs();
  while (scan.step(merges, order)) scan.aim(merges);
  return scan.finish();
}

std::span<Symbol> merge_whole(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  if (symbols.size() < 2) return symbols;
  return symbols.size() > kMostScanned ? merge_by_heap(merges, symbols, order)
                                       : merge_by_scan(merges, symbols, order);
}

// Merges a copy of a stretch. It remembers the last one, since a long word is often one thing repeated.
class Trial {
 public:
  Trial(const MergeTable& merges, MergeOrder order) : merges_(merges), order_(order) {}

  // The ends of the result count symbols of `stretch`.
  std::span<const Symbol> operator()(std::span<const Symbol> stretch) {
    if (std::ranges::equal(stretch, last_, {}, &Symbol::id, &Symbol::id)) return result_;
    last_ = stretch;
    copy_.resize(stretch.size());
    for (std::uint32_t i = 0; i < stretch.size(); ++i) copy_[i] = {stretch[i].id, i + 1};
    return result_ = merge_whole(merges_, copy_, order_);
  }

 private:
  const MergeTable& merges_;
  MergeOrder order_;
  std::span<const Symbol> last_, result_;
  std::vector<Symbol> copy_;
};

// A long word, window by window. Each window's last tokens are done again as the start of the next.
//
// Why it is exact: the first merge to cross between two tokens would also be made with those two alone, as
// the same merges precede it there. So tokens are the word's if each two neighbours, merged alone, come out
// as themselves. Inside a window that holds already, and where windows meet it is checked.
std::span<Symbol> merge_by_windows(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  constexpr std::size_t kNarrowest = 32, kRedone = 2, kCalmWindows = 16;
  Trial window(merges, order), junction(merges, order);
  Buffer<Symbol> tokens;  // their ends count symbols
  const auto done = [&](std::size_t leave_out = 0) -> std::size_t {
    return tokens.size() > leave_out ? tokens[tokens.size() - 1 - leave_out].end : 0;
  };
  const auto follows_last = [&](Symbol next) {
    const auto both = junction(symbols.subspan(done(1), done() - done(1) + next.end));
    return both.size() == 2 && both[1].end - both[0].end == next.end;
  };

  std::size_t width = kNarrowest, calm = 0, work = 0;
  for (std::size_t steps = 0; done() < symbols.size(); poll_interrupt_at(64 * ++steps)) {
    if ((work += width) > 16 * symbols.size()) return merge_whole(merges, symbols, order);
    const std::size_t begin = done(), size = std::min(width, symbols.size() - begin);
    auto found = window(symbols.subspan(begin, size));
    if (begin + size < symbols.size())
      found = found.first(found.size() > 2 * kRedone ? found.size() - kRedone : 0);
    if (!found.empty() && (tokens.empty() || follows_last(found[0]))) {
      for (const Symbol token : found)
        tokens.push_back({token.id, static_cast<std::uint32_t>(begin + token.end)});
      if (++calm >= kCalmWindows && found.size() > 8 * kRedone && width > kNarrowest) width /= 2, calm = 0;
      continue;
    }
    while (!found.empty() && !tokens.empty() && done() + width > begin) tokens.resize(tokens.size() - 1);
    width *= 2;
    calm = 0;
  }
  for (std::size_t i = 0; i < tokens.size(); poll_interrupt_at(++i)) {
    symbols[i] = {tokens[i].id, symbols[tokens[i].end - 1].end};
  }
  return symbols.first(tokens.size());
}

}  // namespace

std::span<Symbol> merge(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  return symbols.size() <= kMostScanned ? merge_whole(merges, symbols, order)
                                        : merge_by_windows(merges, symbols, order);
}

void merge_together(const MergeTable& shared, std::span<std::span<Symbol>> words) {
  const MergeTable merges = shared;  // a copy that no store can change stays in registers
  Scan scans[kMostTogether];
  Scan* active[kMostTogether];
  std::size_t count = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].size() < 2 || words[i].size() > kMostScanned) {
      words[i] = merge(shared, words[i]);
    } else {
      (active[count++] = &scans[i])->start(merges, words[i]);
    }
  }
  for (Scan* scan : std::span(active, count)) scan->aim_all(merges);
  for (Scan* scan : std::span(active, count)) scan->rank_pairs();
  while (count > 0) {
    for (Scan* scan : std::span(active, std::exchange(count, 0))) {
      if (scan->step(merges, MergeOrder::kOneAtATime)) {
        active[count++] = scan;
      } else {
        words[scan - scans] = scan->finish();
      }
    }
    for (Scan* scan : std::span(active, count)) scan->aim(merges);
  }
}

}  // namespace piecework
