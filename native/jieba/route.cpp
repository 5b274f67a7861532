#include "jieba/route.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "simd/kernels.hpp"
#include "simd/levels.hpp"

namespace piecework::jieba {
namespace {

constexpr std::size_t kWindow = 64;

// In place of a pair's logarithm: more may be at stake here than the character and the pair.
constexpr double kNeedsWalk = std::numeric_limits<double>::quiet_NaN();

// Some positions of the text, on their way through the stages below. Each stage takes the walks from these
// positions one character further, and prefetches the slots that the next stage reads.
struct Window {
  std::size_t begin, size;
  const Code* codes;
  std::uint64_t walking;  // a bit for each position
  const Node* slots[kWindow];
  double pairs[kWindow];  // the logarithms of the words of two characters
};

template <class Visit>
void for_each_bit(std::uint64_t bits, Visit&& visit) {
  for (; bits; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

void take_first_step(const Dictionary& dictionary, Window& window) {
  const Trie trie = dictionary.trie();
  const Code* const codes = window.codes;
  for (std::size_t at = 0; at < window.size; ++at) {
    prefetch(window.slots[at] = trie.slot(trie.first(codes[at]).base(), codes[at + 1]));
  }
}

void take_second_step(const Dictionary& dictionary, Window& window) {
  const Trie trie = dictionary.trie();
  const double* const logarithms = dictionary.logarithms();
  const Code* const codes = window.codes;
  std::uint64_t found = 0;
  for (std::size_t at = window.size; at-- > 0;)
    found = 2 * found + (window.slots[at]->label() == codes[at + 1]);
  std::ranges::fill(window.pairs, kImpossible);
  for_each_bit(found, [&](std::size_t at) {
    const Node node = *window.slots[at];
    window.pairs[at] = logarithms[node.grade()];
    // A character that is no word itself counts as one only if none starts with it here.
    if (trie.first(codes[at]).grade() == kNoWord) [[unlikely]]
      window.pairs[at] = kNeedsWalk;
    prefetch(window.slots[at] = trie.slot(node.base(), codes[at + 2]));
  });
  window.walking = found;
}

void take_third_step(const Dictionary& dictionary, Window& window) {
  const Trie trie = dictionary.trie();
  std::uint64_t found = 0;
  for_each_bit(window.walking, [&](std::size_t at) {
    found |= std::uint64_t{window.slots[at]->label() == window.codes[at + 2]} << at;
  });
  for_each_bit(found, [&](std::size_t at) {
    prefetch(trie.slot(window.slots[at]->base(), window.codes[at + 3]));
    window.pairs[at] = kNeedsWalk;
  });
}

void find_user_words(const UserWords& words, const Characters& text, Window& window) {
  for (std::size_t at = 0; at < window.size; ++at) {
    const UserWords::Prefix* prefix = words.root();
    for (std::size_t end = at; prefix && is_in_block(window.codes[end]); ++end) {
      prefix = words.step(prefix, text[window.begin + end]);
      if (prefix && prefix->has_frequency) {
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
  for_each_beginning_at(weights, route, at, [&](std::size_t length, double logarithm) {
    const double score = (logarithm - weights.log_total) + scores[length];
    const std::size_t lengths[] = {best.length, length};  // an index cannot be mispredicted
    best = {score > best.score ? score : best.score, lengths[score >= best.score]};
  });
  return best.score > kImpossible ? best : Choice{(0 - weights.log_total) + scores[1], 1};
}

void choose(const Weights& weights, const Route& route, const Window& window, double* scores,
            std::uint16_t* lengths) {
  const double* const singles = weights.dictionary.single_logarithms();
  const Code* const codes = window.codes;
  const double log_total = weights.log_total;
  const double zero = weights.dictionary.logarithms()[kOnce];  // against a constant, compilers would branch
  const double* const pairs = window.pairs;
  for (std::size_t end = window.size;;) {
    // The inner loop calls nothing, so all that it needs stays in registers.
    double after_single = scores[end], after_pair = scores[end + 1];
    for (; end > 0 && !std::isnan(pairs[end - 1]); --end) {
      const double single = (singles[codes[end - 1]] - log_total) + after_single;
      const double pair = (pairs[end - 1] - log_total) + after_pair;
      // No frequency exceeds the total, so only a break scores above zero. There the score starts afresh.
      const double best = single > pair ? single : pair;
      after_pair = after_single;
      scores[end - 1] = after_single = best < zero ? best : zero;
    }
    if (end-- == 0) break;
    const Choice choice = choose_by_walking(weights, route, window.begin + end, scores + end);
    scores[end] = choice.score;
    lengths[end] = static_cast<std::uint16_t>(choice.length);
  }
  // The pair was taken where it reaches the score. Compilers vectorise this.
  for (std::size_t at = 0; at < window.size; ++at) {
    const double pair = (pairs[at] - log_total) + scores[at + 2];
    const std::uint16_t kept = -static_cast<std::uint16_t>(std::isnan(pair));
    lengths[at] = (lengths[at] & kept) | ((1 + (pair >= scores[at])) & ~kept);
  }
}

template <char kByte>
auto marks_of(std::string_view stretch) {
  static constexpr auto kSet = simd::ByteSet::of(kByte, kByte);
  std::array<std::uint64_t, simd::kStretch / 64> marks;
  simd::active.match_all(kSet, stretch, marks.data());
  return marks;
}

// Follows a route through 64 positions at once. `twos` and `longer` mark those whose best word has two
// characters, or more. The first word starts at `next`, which is left where the first of the next 64 does.
std::uint64_t follow(std::uint64_t twos, std::uint64_t longer, const std::uint16_t* lengths,
                     std::size_t& next) {
  constexpr std::uint64_t kOdd = 0xAAAAAAAAAAAAAAAA;
  std::uint64_t starts = 0;
  while (next < 64) {
    // In a run of twos every other one starts a word. A borrow through the run tells which.
    const std::uint64_t ahead = ~std::uint64_t{0} << next, run = twos & ahead;
    const std::uint64_t taken = (((run << 1 | kOdd) - run) ^ kOdd) & run;
    const std::uint64_t found = ahead & ~(taken << 1), stops = found & longer;
    starts |= found & (stops ^ (stops - 1));  // up to the first longer word
    next = stops ? std::countr_zero(stops) + lengths[std::countr_zero(stops)] : 64 + (taken >> 63);
  }
  next -= 64;
  return starts;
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
  simd::at_best_level([&] { find_lengths(weights, size); });
}

void Route::find_lengths(const Weights& weights, std::size_t size) {
  codes_[size] = kOutside;  // every walk ends here at the latest
  lengths_.resize(size);

  // Scores slide through a buffer from right to left. When they reach its start, those that a word can still
  // end at move back to its end.
  constexpr std::size_t kSlide = 8 * kLongestWord;
  static_assert(kSlide % kWindow == 0);
  const std::size_t slide = std::min(size, kSlide);
  scores_.resize(slide + kLongestWord);
  double* scores = scores_.data() + slide;
  scores[0] = scores[1] = 0;

  // A window is under way in each stage, so that memory answers one while the others work.
  constexpr std::size_t kStages = 4;
  Window windows[kStages];
  const std::size_t count = (size + kWindow - 1) / kWindow;
  for (std::size_t turn = 0; turn < count + kStages - 1; ++turn) {
    const auto window_in = [&](std::size_t stage) {
      return turn - stage < count ? &windows[(turn - stage) % kStages] : nullptr;
    };
    if (turn % 64 == 63) poll_interrupt();
    if (Window* window = window_in(0)) {
      const std::size_t end = size - turn * kWindow;
      window->size = std::min(end, kWindow);
      window->begin = end - window->size;
      window->codes = codes_.data() + window->begin;
      take_first_step(weights.dictionary, *window);
    }
    if (Window* window = window_in(1)) take_second_step(weights.dictionary, *window);
    if (Window* window = window_in(2)) take_third_step(weights.dictionary, *window);
    if (Window* window = window_in(3)) {
      if (scores == scores_.data()) {
        std::copy_n(scores, kLongestWord, scores + slide);
        scores += slide;
      }
      scores -= window->size;
      if (weights.user_words) find_user_words(*weights.user_words, weights.text, *window);
      choose(weights, *this, *window, scores, lengths_.data() + window->begin);
    }
  }
}

std::span<const std::uint64_t> Route::word_starts() {
  simd::at_best_level([&] { find_starts(); });
  return starts_;
}

void Route::find_starts() {
  constexpr char kLone = 0, kTwo = 2, kLonger = 3;  // or 1, for any other single character
  const std::size_t size = lengths_.size();
  starts_.resize((size + 63) / 64);
  std::size_t next = 0;
  std::uint64_t last_lone = 0;
  for (std::size_t from = 0; from < size; poll_interrupt_at(from += simd::kStretch)) {
    const std::size_t count = std::min(simd::kStretch, size - from);
    const std::uint16_t* const lengths = lengths_.data() + from;
    const Code* const codes = codes_.data() + from;
    char kinds[simd::kStretch + kPadding];
    for (std::size_t at = 0; at < count; ++at) {
      const auto length = static_cast<std::int16_t>(lengths[at]);
      kinds[at] = static_cast<char>(std::min<std::int16_t>(length, kLonger) -
                                    ((length == 1) & is_alphanumeric(codes[at])));
    }
    const auto twos = marks_of<kTwo>({kinds, count}), longer = marks_of<kLonger>({kinds, count}),
               lones = marks_of<kLone>({kinds, count});
    for (std::size_t at = 0; at < count; at += 64) {
      const std::uint64_t starts = follow(twos[at / 64], longer[at / 64], lengths + at, next);
      const std::uint64_t lone = starts & lones[at / 64];
      const std::uint64_t joined = lone & (lone << 1 | std::exchange(last_lone, lone >> 63));
      starts_[(from + at) / 64] = simd::within(starts & ~joined, count - at);
    }
  }
}

}  // namespace piecework::jieba
