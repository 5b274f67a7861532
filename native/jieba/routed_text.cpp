#include "jieba/routed_text.hpp"

#include "simd/kernels.hpp"

namespace piecework::jieba {

RoutedText::RoutedText(const Dialect& dialect, const Weights& weights, const UserWords* phrases)
    : dialect_(dialect), weights_(weights), phrases_(phrases) {
  const Characters text = weights.text;
  check_size(text);
  Code* const codes = codes_ = route_.room_for(text.size());
  if (const std::uint16_t* const units = text.as_ucs2()) {
    const Code* const first_plane = dialect.codes_of_first_plane();
    std::transform(units, units + text.size(), codes, [=](std::uint16_t unit) { return first_plane[unit]; });
  } else {
    for (std::size_t at = 0; at < text.size(); ++at) codes[at] = dialect.code_of(text[at]);
  }
  if (phrases) cover_phrases();
  route_.find(weights_, text.size());
  for (const Span phrase : covered_) route_.join(phrase);
}

Buffer<Span> RoutedText::words() {
  constexpr std::size_t kWords = simd::kStretch / 64;
  const std::span<const std::uint64_t> starts = route_.word_starts();
  Buffer<Span> spans;
  std::uint32_t begins[1 + simd::kStretch + 16];
  std::uint32_t* end = begins;
  for (std::size_t first = 0; first < starts.size(); poll_interrupt_at(64 * (first += kWords))) {
    const std::size_t count = std::min(kWords, starts.size() - first);
    end = simd::active.list_bits(&starts[first], count, static_cast<std::uint32_t>(64 * first), end);
    if (first + count == starts.size()) *end++ = static_cast<std::uint32_t>(weights_.text.size());
    Span* to = spans.room(end - begins);
    for (const std::uint32_t* begin = begins; begin + 1 < end; ++begin) *to++ = {begin[0], begin[1]};
    spans.set_end(to);
    begins[0] = end[-1];  // of a word that ends later
    end = begins + 1;
  }
  return spans;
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
