// The BPE loop for many short words at once.
//
// One word's merges each wait for the table before the next can be chosen. So the words take turns: each
// makes one merge, and then all the pairs that this made are looked up together. Nothing in a round branches.
#include "model/merging.hpp"
#include "simd/levels.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kPlaces = 32;  // of a word, with a guard on each side
constexpr std::uint32_t kLongest = kPlaces - 2;

class Turns {
 public:
  explicit Turns(const MergeTable& merges) : merges_(merges) {}

  // Leaves out the words that are too long.
  void run(std::span<std::span<Symbol>> words) {
    const auto takes = [](std::span<Symbol> word) { return word.size() >= 2 && word.size() <= kLongest; };
    std::size_t count = 0, asked = 0;
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      if (!takes(words[i])) continue;
      if (asked + kLongest > kMostAsked) look_up(std::exchange(asked, 0));
      asked = start(active_[count++] = i * kPlaces, words[i], asked);
    }
    for (; count > 0; asked = 2 * count) {
      look_up(asked);
      merge_first_pairs(count = find_first_pairs(count));
    }
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      if (takes(words[i])) words[i] = finish(i * kPlaces, words[i]);
    }
  }

 private:
  // A pair's rank, and the place of its left symbol in its word. The least is merged first.
  using Priority = std::uint32_t;
  static constexpr Priority kNoPair = MergeTable::kNoRank * kPlaces;
  static constexpr std::size_t kMostAsked = 4 * kMostTogether;
  static constexpr std::size_t kMostAskedSingly = 8;  // as in a short call, where vectors only add steps

  static Priority priority_of(std::uint32_t rank, std::uint32_t place) noexcept {
    return rank * kPlaces + place % kPlaces;
  }

  // Returns the new number of look-ups.
  std::size_t start(std::uint32_t word, std::span<const Symbol> symbols, std::size_t asked) noexcept {
    const std::size_t last = word + symbols.size();
    for (std::size_t i = 0; i < kPlaces; ++i) {
      pairs_[word + i] = kNoPair;
      to_next_[word + i] = to_previous_[word + i] = 1;
    }
    ids_[word] = ids_[last + 1] = kNoSymbol;
    const MergeTable::Grid grid = merges_.grid();
    const Symbol* symbol = symbols.data();
    Id left = ids_[word + 1] = symbol->id;
    for (std::size_t place = word + 1; place < last; ++place) {
      const Id right = ids_[place + 1] = (++symbol)->id;
      if (grid.has(left, right)) {
        pairs_[place] = priority_of(grid.rank_of(left, right), static_cast<std::uint32_t>(place));
      } else {
        ask(asked++, place, left, right);
      }
      left = right;
    }
    return asked;
  }

  void ask(std::size_t number, std::size_t place, Id left, Id right) noexcept {
    asked_lefts_[number] = left;
    asked_rights_[number] = right;
    asked_places_[number] = static_cast<std::uint32_t>(place);
  }

  void look_up(std::size_t count) noexcept {
    if (count <= kMostAskedSingly) {
      for (std::size_t i = 0; i < count; ++i) {
        pairs_[asked_places_[i]] =
            priority_of(merges_.rank_of(asked_lefts_[i], asked_rights_[i]), asked_places_[i]);
      }
      return;
    }
    std::uint32_t found[kMostAsked];
    merges_.rank_each(asked_lefts_, asked_rights_, count, found);
    for (std::size_t i = 0; i < simd::in_whole_vectors(count); ++i) {
      found[i] = priority_of(found[i], asked_places_[i]);
    }
#pragma GCC unroll 2
    for (std::size_t i = 0; i < count; ++i) pairs_[asked_places_[i]] = found[i];
  }

  // Keeps the words that have a pair to merge, and returns how many those are.
  std::size_t find_first_pairs(std::size_t count) noexcept {
    std::size_t kept = 0;
    for (const std::uint32_t word : std::span(active_, count)) {
      Priority least = ~Priority{0};
      for (std::size_t i = 0; i < kPlaces; ++i) least = std::min(least, pairs_[word + i]);
      active_[kept] = word;
      firsts_[kept] = least;
      kept += least < kNoPair;
    }
    return kept;
  }

  // Each asks for two look-ups.
  void merge_first_pairs(std::size_t count) noexcept {
    const MergeTable merges = merges_;  // a copy that no store can change stays in registers
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t left = active_[i] + firsts_[i] % kPlaces, before = left - to_previous_[left],
                        right = left + to_next_[left], after = right + to_next_[right];
      const Id result = ids_[left] = merges.result_of(firsts_[i] / kPlaces);
      to_next_[left] = to_previous_[after] = static_cast<std::uint8_t>(after - left);
      pairs_[right] = kNoPair;
      ask(2 * i, before, ids_[before], result);
      ask(2 * i + 1, left, result, ids_[after]);
    }
  }

  std::span<Symbol> finish(std::uint32_t word, std::span<Symbol> symbols) const noexcept {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < symbols.size(); ++kept) {
      const std::size_t place = word + 1 + at;
      at += to_next_[place];
      symbols[kept] = {ids_[place], symbols[at - 1].end};
    }
    return symbols.first(kept);
  }

  const MergeTable& merges_;

  // By place. A word goes by its first place.
  alignas(64) Priority pairs_[kMostTogether * kPlaces];
  Id ids_[kMostTogether * kPlaces];
  std::uint8_t to_next_[kMostTogether * kPlaces], to_previous_[kMostTogether * kPlaces];

  std::uint32_t active_[kMostTogether];
  Priority firsts_[kMostTogether];

  Id asked_lefts_[kMostAsked], asked_rights_[kMostAsked];
  std::uint32_t asked_places_[kMostAsked];
};

}  // namespace

void merge_together(const MergeTable& merges, std::span<std::span<Symbol>> words) {
  simd::at_best_level([&] { Turns(merges).run(words); });
  for (std::span<Symbol>& word : words) {
    if (word.size() > kLongest) word = merge(merges, word);
  }
}

}  // namespace piecework
