// A text with its best route, for a user's words and phrases.
//
// A phrase is a user's word with a character that lies outside blocks, such as a space, so that no route can
// take it. Phrases are found first, leftmost and longest, and the route goes around them as around breaks. A
// text without any is cut exactly as by jieba.
#pragma once

#include <limits>

#include "jieba/route.hpp"

namespace piecework::jieba {

inline constexpr std::size_t kLongestText = std::numeric_limits<std::int32_t>::max();

inline void check_size(const Characters& text) {
  if (text.size() <= kLongestText) return;
  throw Error(Error::kLimit, "A text may have at most " + std::to_string(kLongestText) + " characters.");
}

struct Phrases {
  const UserWords& words;  // some may fit in the blocks of this dialect, and are then left to the route
  const Dialect& dialect;
  Characters text;

  // Calls `visit(span)` for those that start at `at`, shortest first.
  template <class Visit>
  void for_each_at(std::uint32_t at, Visit&& visit) const {
    const UserWords::Prefix* prefix = words.root();
    bool leaves_blocks = false;
    for (std::uint32_t end = at; end < text.size() && (prefix = words.step(prefix, text[end]));) {
      leaves_blocks |= !is_in_block(dialect.code_of(text[end++]));
      if (leaves_blocks && prefix->has_frequency) visit(Span{at, end});
    }
  }
};

class RoutedText {
 public:
  // The text is that of `weights`. `phrases` may be null.
  RoutedText(const Dialect& dialect, const Weights& weights, const UserWords* phrases);

  const Weights& weights() const noexcept { return weights_; }
  const Route& route() const noexcept { return route_; }

  // The words of the route, as without the HMM.
  Buffer<Span> words();

  // Lets `is_word` see into phrases. The route can then no longer be followed.
  void uncover_phrases();

  bool is_word(Span span) const {
    bool found = false;
    for_each_beginning_at(weights_, route_, span.begin, [&](std::size_t length, double logarithm) {
      found |= length == span.size() && logarithm > kImpossible;
    });
    return found;
  }

  bool is_phrase(Span span) const noexcept {
    const UserWords::Prefix* found = phrases_ ? phrases_->find(weights_.text, span.begin, span.end) : nullptr;
    return found && found->has_frequency;
  }

  // Where the route leaves a run of characters on their own that spell no word, calls `guess(span, is_ascii)`
  // for each part of it that is all ASCII or has none. Calls `take(span)` for all other words of the route.
  template <class Take, class Guess>
  void follow_for_guessing(Take&& take, Guess&& guess) const {
    const auto is_single = [&](std::uint32_t i) {
      return (route_.length_at(i) == 1) & is_in_block(route_.code_at(i));
    };
    const auto size = static_cast<std::uint32_t>(weights_.text.size());
    for (std::uint32_t at = 0, end; at < size; at = end) {
      end = skip(at, size, is_single);
      if (end - at <= 1) {
        end = at + route_.length_at(at);
        take(Span{at, end});
      } else if (is_word({at, end})) {
        for (std::uint32_t i = at; i < end; ++i) take(Span{i, i + 1});
      } else {
        for (Span part{at, at}; part.end < end; part.begin = part.end) {
          const bool is_ascii = weights_.text[part.begin] < 0x80;
          part.end =
              skip(part.begin, end, [&](std::uint32_t i) { return (weights_.text[i] < 0x80) == is_ascii; });
          guess(part, is_ascii);
        }
      }
    }
  }

 private:
  void cover_phrases();

  const Dialect& dialect_;
  const Weights weights_;
  const UserWords* const phrases_;
  Borrowed<Route> route_;
  Code* codes_;
  Buffer<Span> covered_;
};

}  // namespace piecework::jieba
