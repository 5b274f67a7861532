// Runs any pattern, or chain of patterns, in two passes that never branch on the text.
//
// patterns/bimachine.py makes the tables. The first pass goes backward over the characters' classes, and the
// second forward over the states of the first. Its own states then give each character's role.
#pragma once

#include "pipeline/cutter.hpp"
#include "split/matchers.hpp"
#include "split/pair_moves.hpp"
#include "text/char_classes.hpp"

namespace piecework {

class Automaton {
 public:
  // From `kOpensMatch` on, there is a cut before the character.
  enum Role : std::uint8_t { kInMatch, kInGap, kOpensMatch, kOpensGap, kAfterEmptyMatch };

  // backward[state][class] and forward[state][backward state] are the next states. Each pass starts in state
  // 0. `roles` has one for each forward state, and never falls. The tables follow those of `CharClasses`.
  static void build(const Moves& backward, const Moves& forward, std::span<const std::uint8_t> roles,
                    TableWriter& writer);

  explicit Automaton(Tables tables);

  // As in `Cutter` and in `Matcher`.
  void mark(std::string_view text, Bitmap& cuts) const;
  void find(std::string_view text, const Matcher::Found& found) const;

 private:
  // One table has a row for each backward state: its moves by class, and then those of each forward state.
  // A backward state is where its row starts, and a forward one is its column. So both passes just add.
  using State = std::uint32_t;

  // Calls `visit(chunk, classes, backward)` for each chunk of the text, with the classes of the characters
  // that start in it and the backward state after it.
  template <class Visit>
  void for_each_chunk(std::string_view text, std::uint8_t* classes, Visit&& visit) const;
  // Returns the forward state after each character, and leaves the last in `forward`.
  std::span<const State> run(std::span<const std::uint8_t> classes, State backward, State& forward,
                             Buffer<State>& room) const;
  State backward_state_at(std::string_view text, std::size_t at, std::size_t known, State state) const;

  TableReader tables_;
  CharClasses classes_;
  std::span<const State> moves_;
  std::span<const std::uint8_t>
      settles_;                  // by class: whether the backward state is the same whatever follows
  std::span<const Role> roles_;  // by forward state
  PairMoves pair_moves_;
  State first_forward_, first_cutting_;
};

class AutomatonCutter final : public Cutter {
 public:
  explicit AutomatonCutter(const Automaton& automaton) : automaton_(automaton) {}
  void mark(std::string_view text, Bitmap& cuts) const override { automaton_.mark(text, cuts); }

 private:
  Automaton automaton_;
};

class AutomatonMatcher final : public Matcher {
 public:
  explicit AutomatonMatcher(const Automaton& automaton) : automaton_(automaton) {}
  void find(std::string_view text, const Found& found) const override { automaton_.find(text, found); }

 private:
  Automaton automaton_;
};

}  // namespace piecework
