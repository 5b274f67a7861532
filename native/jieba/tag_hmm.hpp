// The hidden Markov model of jieba's posseg, which guesses words and their tags together.
//
// jieba keeps, for each state at each character, the best state before it. Only the scores are kept here, and
// the choice is made on the way back, for the one state that needs it. Rounding is monotonic, so the greatest
// of (score + transition) + emission can be found before the emission is added.
#pragma once

#include <atomic>
#include <vector>

#include "base/tables.hpp"
#include "jieba/characters.hpp"

namespace piecework::jieba {

// A place in a word (begin, end, middle or single) and one of 64 tags. On a tie, jieba takes the greater.
using TagState = std::uint8_t;
inline constexpr std::size_t kModelTags = 64, kTagStates = 4 * kModelTags;

inline bool begins_word(TagState state) noexcept { return state < kModelTags || state >= 3 * kModelTags; }
inline bool ends_word(TagState state) noexcept { return state / kModelTags % 2 == 1; }

// Scratch space that one thread may use for run after run.
struct Trellis {
  // A column lists the states that a character can have, and their scores. Each ends where the next starts.
  Buffer<TagState> states;
  Buffer<double> scores;
  Buffer<std::uint32_t> starts;
  Buffer<TagState> path;  // the result: a state for each character

  std::size_t allocated_bytes() const noexcept { return scores.allocated_bytes() + path.allocated_bytes(); }
};

class TagHmm {
 public:
  // States with logarithms.
  using Row = std::vector<std::pair<TagState, double>>;

  struct Model {
    std::vector<double> starts;
    std::vector<Row> transitions;  // from each state
    // These two are for each ideograph from `first` on. One without likely states may have any.
    std::vector<std::vector<TagState>> likely_states;
    std::vector<Row> emissions;
    std::uint32_t first;
  };
  static void build(const Model& model, TableWriter& writer);

  explicit TagHmm(Tables tables);

  // Sets `trellis.path` for a run of the model's ideographs.
  void find_path(const Characters& text, Span run, Trellis& trellis) const;

 private:
  class Viterbi;

  // Rows, one after another.
  struct Rows {
    explicit Rows(TableReader& reader);

    std::span<const std::uint32_t> starts;
    std::span<const TagState> states;
    std::span<const double> logarithms;
  };

  TableReader reader_;
  std::uint32_t first_;
  std::span<const double> starts_;
  std::span<const double> transitions_;                  // of all pairs, a row for each earlier state
  std::span<const TagState> all_states_, later_states_;  // the latter have a transition to them
  Rows likely_, emissions_;  // by ideograph, both with the logarithms of emissions

  // Most runs are short, and come again and again. Each slot keeps the path of the last that was hashed to
  // it.
  static constexpr int kSlotBits = 16;
  std::unique_ptr<std::atomic<std::uint64_t>[]> short_paths_;
};

}  // namespace piecework::jieba
