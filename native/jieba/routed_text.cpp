#include "jieba/routed_text.hpp"

namespace piecework::jieba {

RoutedText::RoutedText(const Dialect& dialect, const Weights& weights, const UserWords* phrases)
    : dialect_(dialect), weights_(weights), phrases_(phrases) {
  const Characters text = weights.text;
  check_size(text);
  Code* const codes = codes_ = route_.room_for(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) codes[at] = dialect.code_of(text[at]);
  if (phrases) cover_phrases();
  route_.find(weights_, text.size());
  for (const Span phrase : covered_) route_.join(phrase);
}

void RoutedText::cover_phrases() {
  const Phrases phrases{*phrases_, dialect_, weights_.text};
  for (std::uint32_t at = 0, steps = 0; at < phrases.text.size();) {
    if (++steps % 256 == 0) poll_interrupt();
    Span longest{at, at};
    phrases.for_each_at(at, [&](Span phrase) { longest = phrase; });
    if (longest.size()) covered_.push_back(longest);
    std::fill(codes_ + at, codes_ + longest.end, kOutside);
    at = std::max(longest.end, at + 1);
  }
}

void RoutedText::uncover_phrases() {
  for (const Span phrase : covered_) {
    for (std::uint32_t at = phrase.begin; at < phrase.end; ++at)
      codes_[at] = dialect_.code_of(weights_.text[at]);
  }
}

}  // namespace piecework::jieba
