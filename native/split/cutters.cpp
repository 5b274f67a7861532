#include "split/cutters.hpp"

namespace piecework {

namespace {

// Calls `visit(at, members)` for each 64 bytes, with a bit for each member that starts there.
template <class Visit>
void for_each_block(const CharSet& set, std::string_view text, Visit&& visit) {
  for (std::size_t from = 0; from < text.size(); poll_interrupt_at(from += simd::kStretch)) {
    const std::string_view stretch = text.substr(from, simd::kStretch);
    std::uint64_t members[simd::kStretch / 64];
    set.mark_members(stretch, members);
    for (std::size_t at = 0; at < stretch.size(); at += 64) visit(from + at, members[at / 64]);
  }
}

}  // namespace

void CutBefore::mark(std::string_view text, Bitmap& cuts) const {
  for_each_block(characters_, text, [words = cuts.words()](std::size_t at, std::uint64_t members) {
    words[at / 64] |= members;
  });
}

void CutAround::mark(std::string_view text, Bitmap& cuts) const {
  static constexpr auto kContinuations = simd::ByteSet::of(0x80, 0xBF);
  const bool is_ascii = characters_.ranges().empty() || characters_.ranges().back().last < 0x80;
  std::uint64_t carry = 0;
  for_each_block(characters_, text, [&, words = cuts.words()](std::size_t at, std::uint64_t members) {
    const std::uint64_t inside =
        is_ascii ? 0 : simd::within(simd::active.match(kContinuations, &text[at]), text.size() - at);
    // A bit added just after a member's first byte ripples through its other bytes.
    const std::uint64_t rippled = inside + (members << 1 | carry);
    words[at / 64] |= members | (rippled & ~inside);
    carry = members >> 63 | (rippled < inside);
  });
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
