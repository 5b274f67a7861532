// The loop of BPE training: offers the most frequent pair of adjacent symbols, and joins it if asked to.
// Plain twin: tests/reference/bpe_training.py.
//
// Each merge makes a fresh symbol, so a pair has all its places by the time that its newer symbol is made,
// and can only lose them afterwards. Hence nothing is updated when a neighbour merges: a queued count is an
// upper bound, and is checked when it comes to the top. A merge costs its places, however long the words.
#pragma once

#include <optional>
#include <queue>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace piecework {

class PairQueue {
 public:
  using Count = std::int64_t;

  struct Pair {
    Id left, right;
    Count count;
  };

  // Word i is symbols[bounds[i]:bounds[i + 1]] and occurs counts[i] times; it is fastest if equal counts are
  // together. Symbols lie below `symbol_count`. `expected_merges` only tunes speed and memory.
  PairQueue(std::span<const Id> symbols, std::span<const std::int64_t> bounds, std::span<const Count> counts,
            std::size_t symbol_count, std::size_t expected_merges);

  // The most frequent pair, with the lowest symbols on a tie. One that is not merged may be offered again,
  // but not for ever.
  std::optional<Pair> pop();

  // Joins the pair that `pop` has just given, left to right, into the next free symbol.
  void merge();

 private:
  using Place = std::uint32_t;  // an index of `cells_`

  struct Entry : Pair {
    std::uint32_t first, size;  // of `places_`, in rising order

    bool operator<(const Entry& other) const noexcept {
      if (count != other.count) return count < other.count;
      return left != other.left ? left > other.left : right > other.right;
    }
  };

  // The words before `end`, back to the run before, occur `count` times each.
  struct Run {
    Place end;
    Count count;
  };

  struct Neighbour {
    Count count = 0;
    std::uint32_t size = 0, next = 0;
  };

  enum Side { kLeft, kRight };

  class Weights;

  void index();
  void recount(Entry& entry);
  template <Side side>
  void queue_pairs(Id symbol, std::span<const Place> places, std::uint32_t first);
  template <class Visit>
  void for_each_place(std::span<const Place> places, Visit&& visit) const;

  // A symbol that is made of n first symbols covers n cells, and stands in its first and its last one. No
  // cell holds a symbol that has ceased to start there. kNoId parts the words.
  Buffer<Id> cells_;
  std::vector<std::uint32_t> widths_;  // by symbol
  std::vector<Run> runs_;

  // Rarer pairs are left out. When the queue runs dry, `index` fills it again with a lower floor.
  Count floor_ = 1;
  std::priority_queue<Entry> queue_;
  Buffer<Place> places_;
  std::optional<Entry> offered_;

  // Scratch space of `queue_pairs`.
  std::vector<Neighbour> neighbours_;  // by symbol
  std::vector<Id> met_, beside_;
  std::vector<Place> own_places_;
};

}  // namespace piecework
