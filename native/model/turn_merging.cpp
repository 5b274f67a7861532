// The BPE loop for many short words at once.
//
// One word's merges each wait for the table before the next can be chosen. So the words take turns: each makes
// one merge, and then all the pairs that this made are looked up together. Nothing in a round branches.
#include "model/merging.hpp"
#include "simd/levels.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kPlaces = 32;  // of a word, with a guard on each side
constexpr std::uint32_t kLongest = kPlaces - 2;

class Turns {
 public:
  explicit Turns(const MergeTable& merges) : merges_(merges) {}

  void run(std::span<std::span<Symbol>> words) {
    std::size_t count = 0, asked = 0;
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      if (words[i].size() < 2) continue;
      if (asked + kLongest > kMostAsked) look_up(std::exchange(asked, 0));
      asked = start(i * kPlaces, words[i], asked);
      active_[count++] = i * kPlaces;
    }
    for (; count > 0; asked = 2 * (count = merge_once_each(count))) look_up(asked);
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      if (words[i].size() > 1) words[i] = finish(i * kPlaces, words[i]);
    }
  }

 private:
  // A pair's rank, and the place of its left symbol in the arrays. The least is merged first.
  using Priority = std::uint32_t;
  static constexpr int kPlaceBits = 5;
  static constexpr Priority kNoPair = MergeTable::kNoRank << kPlaceBits;

  static Priority priority_of(std::uint32_t rank, std::uint32_t place) noexcept {
    return rank << kPlaceBits | place % kPlaces;
  }
  // The nearest symbols. Past the guards they give any place.
  static std::uint32_t after(std::uint32_t living, std::uint32_t place) noexcept {
    return std::countr_zero(living & ~1u << place) % kPlaces;
  }
  static std::uint32_t before(std::uint32_t living, std::uint32_t place) noexcept {
    return std::bit_width((living & ~(~0u << place)) | 1) - 1;
  }

  // Returns the new number of look-ups.
  std::size_t start(std::uint32_t word, std::span<const Symbol> symbols, std::size_t asked) noexcept {
    const auto count = static_cast<std::uint32_t>(symbols.size());
    Id* const ids = ids_ + word;
    std::fill_n(pairs_ + word, kPlaces, kNoPair);
    living_[word / kPlaces] = static_cast<std::uint32_t>(low_bits(count + 2));
    ids[0] = ids[count + 1] = kNoSymbol;
    Id left = ids[1] = symbols[0].id;
    for (std::uint32_t i = 1; i < count; ++i) {
      const Id right = ids[i + 1] = symbols[i].id;
      if (merges_.is_in_grid(left, right)) {
        pairs_[word + i] = priority_of(merges_.rank_in_grid(left, right), i);
      } else {
        ask(asked++, word + i, left, right);
      }
      left = right;
    }
    return asked;
  }

  void ask(std::size_t number, std::uint32_t place, Id left, Id right) noexcept {
    asked_lefts_[number] = left;
    asked_rights_[number] = right;
    asked_places_[number] = place;
  }

  void look_up(std::size_t count) noexcept {
    merges_.rank_each(asked_lefts_, asked_rights_, count, [&](std::size_t i, std::uint32_t rank) {
      pairs_[asked_places_[i]] = priority_of(rank, asked_places_[i]);
    });
  }

  // Returns how many words had a pair to merge. Each of those asks for two look-ups.
  std::size_t merge_once_each(std::size_t count) noexcept {
    Priority firsts[kMostTogether];
    std::size_t kept = 0;
    for (const std::uint32_t word : std::span(active_, count)) {
      Priority least = kNoPair;
      for (const Priority pair : std::span<const Priority, kPlaces>(pairs_ + word, kPlaces)) {
        least = std::min(least, pair);
      }
      active_[kept] = word;
      firsts[kept] = least;
      kept += least < kNoPair;
    }
    const MergeTable merges = merges_;
    for (std::size_t i = 0; i < kept; ++i) {
      const std::uint32_t word = active_[i], left = firsts[i] % kPlaces;
      std::uint32_t living = living_[word / kPlaces];
      const std::uint32_t right = after(living, left), earlier = word + before(living, left);
      living_[word / kPlaces] = living ^= 1u << right;
      const Id result = ids_[word + left] = merges.result_of(firsts[i] >> kPlaceBits);
      pairs_[word + right] = kNoPair;
      ask(2 * i, earlier, ids_[earlier], result);
      ask(2 * i + 1, word + left, result, ids_[word + after(living, left)]);
    }
    return kept;
  }

  std::span<Symbol> finish(std::uint32_t word, std::span<Symbol> symbols) const noexcept {
    std::size_t kept = 0;
    std::uint32_t place = 1;
    for (std::uint32_t later = living_[word / kPlaces] & ~3u; later; later &= later - 1) {
      const std::uint32_t next = std::countr_zero(later);
      symbols[kept++] = {ids_[word + std::exchange(place, next)], symbols[next - 2].end};
    }
    return symbols.first(kept);
  }

  static constexpr std::size_t kMostAsked = 4 * kMostTogether;

  const MergeTable& merges_;
  // A word goes by its first place in these two.
  alignas(64) Priority pairs_[kMostTogether * kPlaces];
  Id ids_[kMostTogether * kPlaces];
  std::uint32_t living_[kMostTogether];  // a bit for each place that still has a symbol
  std::uint32_t active_[kMostTogether];

  Id asked_lefts_[kMostAsked], asked_rights_[kMostAsked];
  std::uint32_t asked_places_[kMostAsked];
};

}  // namespace

void merge_together(const MergeTable& merges, std::span<std::span<Symbol>> words) {
  std::span<Symbol> short_words[kMostTogether];
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].size() <= kLongest) short_words[i] = words[i];
  }
  simd::at_best_level([&] { Turns(merges).run({short_words, words.size()}); });
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = words[i].size() <= kLongest ? short_words[i] : merge(merges, words[i]);
  }
}

}  // namespace piecework
