// Finds the pieces that start at each of many places, for a Viterbi search.
//
// The walks from all those places go a character at a time side by side, with no branch on what they find,
// so that their waits for memory overlap.
#pragma once

#include "base/buffer.hpp"
#include "text/char_trie.hpp"

namespace piecework {

class PieceFinder {
 public:
  static constexpr std::uint32_t kBlock = 128;  // the most places at once

  // A place has the `number` of its character in the trie, or 0 at the end of a word. One more place follows
  // the last word. `scores` goes by id, and is only fetched ahead.
  template <class Place, class Score>
  PieceFinder(const CharTrie& pieces, std::size_t longest_piece, std::span<Place> places, std::uint32_t first,
              std::uint32_t last, const Score* scores)
      : first_(first), found_(kBlock * std::min(longest_piece, places.size()) + 2) {
    struct Walk {
      std::uint32_t start, node, child;
    } walks[kBlock];
    Found* const found = found_.data();
    std::uint32_t walking = 0, count = 1;
    for (std::uint32_t start = first; start < last; ++start) {
      longest_[walking] = 0;
      walks[walking++] = {start, 0, pieces.aim(0, places[start].number)};
    }
    for (std::uint32_t length = 1; walking > 0; ++length) {
      for (const auto [start, node, child] : std::span(walks, std::exchange(walking, 0))) {
        const CharTrie::Step step = pieces.arrive(node, child);
        const std::uint32_t is_piece = step.exists & (step.value != kNoId);
        std::uint32_t& head = longest_[start - first];
        prefetch(scores + (step.value & -static_cast<Id>(is_piece)));
        found[count] = {step.value, start + length, head};
        head += (count - head) & -is_piece;
        count += is_piece;
        const std::uint32_t next = pieces.aim(child & -step.exists, places[start + length].number);
        walks[walking] = {start, child, next};
        walking += step.exists & (next != 0);
      }
    }
  }

  // Calls `visit(id, end)` for each piece that starts there. Returns whether one is a single character.
  template <class Visit>
  bool for_each_from(std::uint32_t start, Visit&& visit) {
    std::uint32_t end = 0;
    for (std::uint32_t i = longest_[start - first_]; i != 0; i = found_[i].shorter) {
      visit(found_[i].id, end = found_[i].end);
    }
    return end == start + 1;
  }

 private:
  struct Found {
    Id id;
    std::uint32_t end, shorter;  // the next piece from the same start, or 0
  };

  std::uint32_t first_;
  std::uint32_t longest_[kBlock];
  Scratch<Found, 20 * kBlock> found_;
};

}  // namespace piecework
