// Lists the pieces in a row of words, so that Viterbi's search is one loop with no branch.
#pragma once

#include <numeric>

#include "model/char_row.hpp"

namespace piecework {

class PieceFinder {
 public:
  // From place to place. A character that is no piece counts as one with `kNoId`.
  struct Piece {
    std::uint32_t begin, end;
    Id id;
  };

  // Calls `visit(piece)` for all pieces, in the order of their beginnings. `scores` goes by id, and is only
  // fetched ahead.
  template <class Score, class Visit>
  void for_each_in(const CharRow& row, const CharTrie& trie, const Score* scores, Visit&& visit) {
    for (std::uint32_t first = 0; first + 1 < row.size(); first += kBlock) {
      poll_interrupt_at(first);
      find(row, trie, first, std::min(first + kBlock, row.size() - 1), scores);
      for (const Piece piece : sorted_) visit(piece);
    }
  }

  std::size_t allocated_bytes() const noexcept { return found_.allocated_bytes(); }

 private:
  static constexpr std::uint32_t kBlock = 512;

  template <class Score>
  void find(const CharRow& row, const CharTrie& trie, std::uint32_t first, std::uint32_t last,
            const Score* scores) {
    Walks walks(trie, row);
    for (std::uint32_t place = first; place < last; ++place) walks.start(place);
    std::uint32_t counts[kBlock];
    const CharRow::Place* const places = row.places();
    found_.clear();
    for (std::uint32_t length = 1; walks.count() > 0; ++length) {
      Piece* to = found_.room(walks.count());
      if (length == 1) {
        walks.advance(1, [&](std::uint32_t start, Id id) {
          *to = {start, start + 1, id};
          to += counts[start - first] = places[start + 1].offset > 0;  // or a word ends at `start`
        });
      } else {
        walks.advance(length, [&](std::uint32_t start, Id id) {
          prefetch(scores + std::max(id, 0));
          *to = {start, start + length, id};
          to += id != kNoId;
          counts[start - first] += id != kNoId;
        });
      }
      found_.set_end(to);
    }
    std::exclusive_scan(counts, counts + (last - first), counts, 0u);
    sorted_.resize(found_.size());
    Piece* const sorted = sorted_.data();
    for (const Piece piece : found_) sorted[counts[piece.begin - first]++] = piece;
  }

  Buffer<Piece> found_, sorted_;
};

// What a search keeps from call to call. `Best` is the best path that ends at a place.
template <class Best>
struct Lattice {
  CharRow row;
  PieceFinder finder;
  Buffer<Best> best;

  std::size_t allocated_bytes() const noexcept { return best.allocated_bytes() + finder.allocated_bytes(); }
};

}  // namespace piecework
