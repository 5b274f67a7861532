#include "split/automaton.hpp"

#include <algorithm>

#include "split/lanes.hpp"

namespace piecework {
namespace {

using State = std::uint32_t;

// Bytes of text at a time, so that classes and states stay in the fastest cache.
constexpr std::size_t kChunk = PairMoves::kMostChars;
// One step at a time, a character's class, backward state and forward state lie this far apart.
constexpr std::ptrdiff_t kToOutput = kChunk + 16;

}  // namespace

void Automaton::build(const Moves& backward, const Moves& forward, std::span<const std::uint8_t> roles,
                      TableWriter& writer) {
  const auto classes = static_cast<State>(backward[0].size());
  const auto width = static_cast<State>(classes + forward.size());
  std::vector<State> moves;
  std::vector<std::uint8_t> settles(classes, true), roles_by_column(classes);
  for (std::size_t state = 0; state < backward.size(); ++state) {
    for (State i = 0; i < classes; ++i) settles[i] &= backward[state][i] == backward[0][i];
    for (const State next : backward[state]) moves.push_back(next * width);
    for (const auto& row : forward) moves.push_back(classes + row[state]);
  }
  for (const std::uint8_t role : roles) roles_by_column.push_back(role);
  writer.array(moves);
  writer.array(settles);
  writer.array(roles_by_column);
  PairMoves::build(backward, forward, std::ranges::lower_bound(roles, kOpensMatch) - roles.begin(), writer);
}

Automaton::Automaton(Tables tables)
    : tables_(std::move(tables)),
      classes_(tables_),
      moves_(tables_.array<State>()),
      settles_(tables_.array<std::uint8_t>()),
      roles_(tables_.array<Role>()),
      pair_moves_(tables_),
      first_forward_(static_cast<State>(settles_.size())),
      first_cutting_(static_cast<State>(std::ranges::lower_bound(roles_, kOpensMatch) - roles_.begin())) {}

// The state at the first character from `at` on, given the `state` at the first from `known` on.
State Automaton::backward_state_at(std::string_view text, std::size_t at, std::size_t known,
                                   State state) const {
  const auto starts_here = [&](std::size_t place) { return !utf8::is_continuation(text[place]); };
  std::size_t last = at;
  while (last + 1 < known && !(starts_here(last) && settles_[classes_.of(&text[last])])) ++last;
  for (std::size_t place = last + 1; place-- > at;) {
    if (starts_here(place)) state = moves_[state + classes_.of(&text[place])];
  }
  return state;
}

template <class Visit>
void Automaton::for_each_chunk(std::string_view text, std::uint8_t* classes, Visit&& visit) const {
  const std::size_t chunks = (text.size() + kChunk - 1) / kChunk;
  Scratch<State, 64> after_chunk(chunks);  // the backward state there
  after_chunk[chunks - 1] = 0;
  for (std::size_t i = chunks; i-- > 1; poll_interrupt_at(i * kChunk)) {
    const std::size_t end = std::min((i + 1) * kChunk, text.size());
    after_chunk[i - 1] = backward_state_at(text, i * kChunk, end, after_chunk[i]);
  }

  for (std::size_t i = 0; i < chunks; poll_interrupt_at(++i * kChunk)) {
    const std::string_view chunk = text.substr(i * kChunk, kChunk);
    visit(chunk, std::span(classes, simd::active.classify(classes_, chunk, classes)), after_chunk[i]);
  }
}

std::span<const State> Automaton::run(std::span<const std::uint8_t> classes, State backward, State& forward,
                                      Buffer<State>& room) const {
  const auto move = [moves = moves_.data()](std::size_t& state, State input) {
    return static_cast<State>(state = moves[state + input]);
  };
  State* const items = room.room(3 * kToOutput);
  std::ranges::copy(classes, items);
  pass<kBackward, kToOutput>(backward, items, classes.size(), move);
  forward = static_cast<State>(pass<kForward, kToOutput>(forward, items + kToOutput, classes.size(), move));
  return {items + 2 * kToOutput, classes.size()};
}

void Automaton::mark(std::string_view text, Bitmap& cuts) const {
  PairMoves::Room room;
  Buffer<State> states;
  State forward = first_forward_;
  for_each_chunk(
      text, room.classes(), [&](std::string_view chunk, std::span<std::uint8_t> classes, State backward) {
        if (pair_moves_) {
          const auto width = static_cast<State>(roles_.size());
          forward = first_forward_ + static_cast<State>(pair_moves_.run(
                                         room, classes.size(), backward / width, forward - first_forward_));
        } else {
          std::ranges::transform(
              run(classes, backward, forward, states), room.flags(),
              [&](State state) -> std::uint8_t { return state >= first_cutting_ ? 0x80 : 0; });
        }
        simd::active.mark_flagged(room.flags(), chunk, &cuts.words()[(chunk.data() - text.data()) / 64]);
      });
}

void Automaton::find(std::string_view text, const Matcher::Found& found) const {
  constexpr std::size_t kNone = std::string_view::npos;
  std::size_t opened = kNone;
  const auto take = [&](std::size_t at, State state) {
    if (state < first_cutting_) return;
    if (opened != kNone) found(opened, at);
    if (roles_[state] == kAfterEmptyMatch) found(at, at);
    opened = roles_[state] == kOpensMatch ? at : kNone;
  };
  Buffer<State> room;  // not on the stack, since `found` runs the later stages
  State last = first_forward_;
  std::uint8_t class_room[kChunk + 64];
  for_each_chunk(text, class_room,
                 [&](std::string_view chunk, std::span<std::uint8_t> classes, State backward) {
                   const State* states = run(classes, backward, last, room).data();
                   for (const char& byte : chunk) {
                     if (!utf8::is_continuation(byte)) take(&byte - text.data(), *states++);
                   }
                 });
  take(text.size(), moves_[last]);
}

}  // namespace piecework
