#include "split/cutters.hpp"

namespace piecework {

void CutBefore::mark(std::string_view text, Bitmap& cuts) const {
  for (std::size_t at = 0; at < text.size(); poll_interrupt_at(at += 64)) {
    cuts.words()[at / 64] |= characters_.members(text, at);
  }
}

void CutAround::mark(std::string_view text, Bitmap& cuts) const {
  static constexpr auto kContinuations = simd::ByteSet::of(0x80, 0xBF);
  std::uint64_t carry = 0;
  for (std::size_t at = 0; at < text.size(); at += 64) {
    poll_interrupt_at(at);
    const std::uint64_t members = characters_.members(text, at);
    const std::uint64_t inside =
        simd::within(simd::active.match(kContinuations, &text[at]), text.size() - at);
    // A bit added just after a member's first byte ripples through its other bytes.
    const std::uint64_t rippled = inside + (members << 1 | carry);
    cuts.words()[at / 64] |= members | (rippled & ~inside);
    carry = members >> 63 | (rippled < inside);
  }
}

void CutEvery::mark(std::string_view text, Bitmap& cuts) const {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); poll_interrupt_at(++at)) {
    if (!utf8::is_continuation(text[at]) && count++ % length_ == 0) cuts.set(at);
  }
}

void CutScripts::mark(std::string_view text, Bitmap& cuts) const {
  std::uint32_t current = 0;
  scripts_->keys().for_each_in(text, [&](std::size_t at, utf8::Char next) {
    const std::uint32_t script = scripts_->number(next.code);
    if (std::exchange(current, script) != script) cuts.set(at);
  });
}

}  // namespace piecework
