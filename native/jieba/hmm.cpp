#include "jieba/hmm.hpp"

#include <array>

#include "base/parallel.hpp"

namespace piecework::jieba {
namespace {

// A character begins a word, ends it, lies in its middle, or is a single.
enum State : std::uint8_t { kBegin, kEnd, kMiddle, kSingle };

using Row = std::array<double, 4>;
constexpr std::size_t kFirstTransition = 1, kFirstEmission = 5;

// The two states that may come before each. On a tie, jieba takes the second.
constexpr State kBefore[4][2] = {{kEnd, kSingle}, {kBegin, kMiddle}, {kBegin, kMiddle}, {kEnd, kSingle}};

}  // namespace

Hmm::Hmm(Tables tables, char32_t first) : tables_(std::move(tables)), first_(first) {
  if (tables_.bytes.size() <= kFirstEmission * sizeof(Row))
    throw Error(Error::kFileFormat, "The HMM is empty.");
}

bool Hmm::knows(char32_t character) const noexcept {
  return character - first_ < tables_.bytes.size() / sizeof(Row) - kFirstEmission;
}

void Hmm::find_ends(const Characters& text, Span run, Buffer<std::uint8_t>& ends) const {
  const auto row = [&](std::size_t index) { return load<Row>(tables_.bytes.data() + index * sizeof(Row)); };
  const auto emissions = [&](std::size_t i) { return row(kFirstEmission + text[run.begin + i] - first_); };
  const auto transitions = load<std::array<Row, 4>>(tables_.bytes.data() + kFirstTransition * sizeof(Row));

  // Viterbi's algorithm. At first, bit s of `ends[i]` tells which of `kBefore[s]` leads best to state s.
  ends.resize(run.size());
  Row scores = row(0);
  for (std::size_t state = 0; state < 4; ++state) scores[state] += emissions(0)[state];
  ends[0] = 0;
  for (std::size_t i = 1; i < run.size(); ++i) {
    poll_interrupt_at(i);
    const Row emitted = emissions(i), earlier = scores;
    unsigned choices = 0;
    for (std::size_t state = 0; state < 4; ++state) {
      const auto through = [&](State before) {
        return (earlier[before] + transitions[before][state]) + emitted[state];
      };
      const double one = through(kBefore[state][0]), other = through(kBefore[state][1]);
      scores[state] = std::max(one, other);
      choices |= unsigned{other >= one} << state;
    }
    ends[i] = static_cast<std::uint8_t>(choices);
  }

  State state = scores[kSingle] >= scores[kEnd] ? kSingle : kEnd;
  for (std::size_t i = run.size(); i-- > 0;) {
    const State before = kBefore[state][ends[i] >> state & 1];
    ends[i] = (state == kEnd) | (state == kSingle);
    state = before;
  }
}

}  // namespace piecework::jieba
