#include "jieba/route.hpp"

#include <cmath>
#include <limits>

#include "base/parallel.hpp"

namespace piecework::jieba {
namespace {

constexpr std::size_t kWindow = 512;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// In place of a pair's logarithm: more may be at stake here than the character and the pair.
constexpr double kNeedsWalk = std::numeric_limits<double>::quiet_NaN();

// A part of the text, and for each position the logarithm of the two-character word that starts there.
struct Window {
  std::size_t begin, size;
  const Code* codes;
  double pairs[kWindow];
};

// Calls `visit(at)` where `holds(at)`, for the positions below `size`. Collecting 64 answers in a word first
// saves a mispredicted branch for each.
template <class Holds, class Visit>
void for_each_where(std::size_t size, Holds&& holds, Visit&& visit) {
  for (std::size_t from = 0; from < size; from += 64) {
    std::uint64_t bits = 0;
    for (std::size_t at = std::min(from + 64, size); at-- > from;) bits = 2 * bits + holds(at);
    for (; bits; bits &= bits - 1) visit(from + std::countr_zero(bits));
  }
}

// Each loop takes all walks one character further, and prefetches what the next loop reads.
void find_pairs(const Dictionary& dictionary, Window& window) {
  const Trie trie = dictionary.trie();
  const double* const logarithms = dictionary.logarithms();
  const Code* const codes = window.codes;

  const Filter pair_filter = dictionary.pair_filter(), triple_filter = dictionary.triple_filter();
  struct Walk {
    const Node* slot;
    std::size_t at;
  } walks[kWindow];
  std::fill_n(window.pairs, window.size, kImpossible);

  Walk* seconds_end = walks;
  for_each_where(
      window.size, [&](std::size_t at) { return pair_filter.may_hold<2>(codes + at); },
      [&](std::size_t at) {
        *seconds_end = {trie.slot(trie.first(codes[at]).base(), codes[at + 1]), at};
        prefetch(seconds_end++->slot);
      });

  Walk* thirds_end = walks;
  for_each_where(
      seconds_end - walks,
      [&](std::size_t i) {
        const auto [slot, at] = walks[i];
        const Node second = slot->if_labelled(codes[at + 1]);
        window.pairs[at] = logarithms[second.grade()];
        // A character that is no word itself counts as one only if none starts with it here.
        if (trie.first(codes[at]).grade() == kNoWord) [[unlikely]]
          window.pairs[at] = kNeedsWalk;
        return (second.base() != 0) & triple_filter.may_hold<3>(codes + at);
      },
      [&](std::size_t i) {
        const auto [slot, at] = walks[i];
        *thirds_end = {trie.slot(slot->base(), codes[at + 2]), at};
        prefetch(thirds_end++->slot);
      });

  for (const auto [slot, at] : std::span(walks, thirds_end)) {
    const Node third = slot->if_labelled(codes[at + 2]);
    prefetch(trie.slot(third.base(), codes[at + 3]));
    const double choices[] = {window.pairs[at], kNeedsWalk};
    window.pairs[at] = choices[third.bits != 0];
  }
}

void find_user_words(const UserWords& words, const Characters& text, Window& window) {
  for (std::size_t at = 0; at < window.size; ++at) {
    UserWords::State state = UserWords::kRoot;
    for (std::size_t end = at; state != UserWords::kNowhere && is_in_block(window.codes[end]); ++end) {
      state = words.step(state, text[window.begin + end]);
      if (words[state].logarithm) {
        window.pairs[at] = kNeedsWalk;
        break;
      }
    }
  }
}

struct Choice {
  double score;
  std::size_t length;
};

// `scores` are those from `at` on.
Choice choose_by_walking(const Weights& weights, const Route& route, std::size_t at, const double* scores) {
  Choice best{kImpossible, 0};
  for_each_word_at(weights, route, at, [&](std::size_t length, double logarithm) {
    const double score = (logarithm - weights.log_total) + scores[length];
    best = {std::max(score, best.score), score >= best.score ? length : best.length};
  });
  return best.length ? best : Choice{(0 - weights.log_total) + scores[1], 1};
}

void choose(const Weights& weights, const Route& route, const Window& window, double* scores,
            std::uint16_t* lengths) {
  const double* const singles = weights.dictionary.single_logarithms();
  const Code* const codes = window.codes;
  const double log_total = weights.log_total;
  const double zero = weights.dictionary.logarithms()[kOnce];  // against a constant, compilers would branch
  double after_single = scores[window.size], after_pair = scores[window.size + 1];
  for (std::size_t at = window.size; at-- > 0;) {
    const double single = (singles[codes[at]] - log_total) + after_single;
    const double pair = (window.pairs[at] - log_total) + after_pair;
    // No frequency exceeds the total, so only a break scores above zero. There the score starts afresh.
    const double best = single > pair ? single : pair;
    double score = best < zero ? best : zero;
    lengths[at] = 1 + (pair >= single);
    if (std::isnan(pair)) [[unlikely]] {
      const Choice choice = choose_by_walking(weights, route, window.begin + at, scores + at);
      score = choice.score;
      lengths[at] = static_cast<std::uint16_t>(choice.length);
    }
    after_pair = after_single;
    scores[at] = after_single = score;
  }
}

}  // namespace

Dialect::Dialect(std::shared_ptr<const Dictionary> dictionary, const Ranges& block)
    : dictionary_(std::move(dictionary)) {
  std::uint32_t size = 0x10000;
  for (const auto& [first, last] : block) size = std::max(size, last + 1);
  codes_.assign(size, kOutside);
  for (const auto& [first, last] : block) {
    for (char32_t character = first; character <= last; ++character) {
      codes_[character] = dictionary_->code_of(character);
    }
  }
  codes_['\r'] = kCarriageReturn;
  codes_['\n'] = kLineFeed;
}

void Route::find(const Weights& weights, std::size_t size) {
  std::fill_n(codes_.data() + size, kSpareCodes, kOutside);  // every walk ends here at the latest
  lengths_.resize(size);

  // Scores slide through a buffer from right to left. When they reach its start, those that a word can still
  // end at move back to its end.
  constexpr std::size_t kSlide = 8 * kLongestWord;
  static_assert(kSlide % kWindow == 0);
  const std::size_t slide = std::min(size, kSlide);
  scores_.resize(slide + kLongestWord);
  double* scores = scores_.data() + slide;
  scores[0] = scores[1] = 0;

  Window window;
  for (window.begin = size; window.begin > 0;) {
    if (scores == scores_.data()) {
      std::copy_n(scores, kLongestWord, scores + slide);
      scores += slide;
      poll_interrupt();
    }
    window.size = std::min(window.begin, kWindow);
    window.begin -= window.size;
    window.codes = codes_.data() + window.begin;
    scores -= window.size;
    find_pairs(weights.dictionary, window);
    if (weights.user_words) {
      find_user_words(*weights.user_words, weights.text, window);
      poll_interrupt();
    }
    choose(weights, *this, window, scores, lengths_.data() + window.begin);
  }
}

}  // namespace piecework::jieba
