// The cuts of 64 bytes at once. A window starts where a piece does, or inside a run of letters, which goes on
// in the same way. So no state passes from one window to the next. Scalar twin: pattern_scalar.cpp.
#include "split/pattern.hpp"

namespace piecework {
namespace {

using Bits = std::uint64_t;

// A bit for each byte. All bytes of a character are in its class, and digits and whitespace are ASCII.
struct Window {
  Bits letter, digit, whitespace, other;
  Bits space, newline, continuation;
};

Bits run_starts(Bits bits) { return bits & ~(bits << 1); }

// The runs in `bits` that directly follow a bit of `seeds`. The carry of an addition clears just those.
Bits runs_after(Bits seeds, Bits bits) { return bits & ~(bits + (seeds << 1 & bits)); }

// The runs in `bits` that end with a bit of `seeds`.
Bits runs_ending_in(Bits seeds, Bits bits) {
  for (int step = 1; step < 64; step *= 2) {
    seeds |= seeds >> step & bits;
    bits &= bits >> step;
  }
  return seeds;
}

Bits gpt2_starts(const Window& is) {
  const Bits words = run_starts(is.letter) | run_starts(is.digit) | run_starts(is.other);
  const Bits last_whitespace = is.whitespace & ~(is.whitespace >> 1);
  return (words & ~(is.space << 1)) | run_starts(is.whitespace) | last_whitespace;
}

Bits digit_groups(Bits digit) {
  const Bits after_two = digit & digit << 1 & digit << 2;
  Bits starts = 0;
  for (Bits next = run_starts(digit); next; next = next << 3 & after_two) starts |= next;
  return starts;
}

// `loose` is the whitespace that no punctuation has taken as its trailing newlines.
Bits qwen_starts(const Window& is, Bits loose, bool groups_digits) {
  const Bits blank = loose & ~is.newline;
  const Bits others = run_starts(is.other) & ~(is.space << 1);
  const Bits prefixes = blank | others | runs_after(others, is.continuation);
  const Bits words = run_starts(is.letter) & ~(prefixes << 1);
  const Bits last_blank = blank & ~(is.whitespace >> 1);
  Bits indents = blank & is.newline << 1;
  if (indents) indents &= runs_ending_in(last_blank, blank);
  const Bits digits = groups_digits ? digit_groups(is.digit) : is.digit;
  return words | others | digits | run_starts(loose) | last_blank | indents;
}

int highest(Bits bits) { return 63 - std::countl_zero(bits | 1); }

}  // namespace

std::size_t PatternCutter::scan_window(std::string_view text, std::size_t at, Bitmap& cuts) const noexcept {
  const char* const bytes = &text[at];
  const std::size_t remaining = text.size() - at;
  simd::ByteKinds found;
  simd::active.classify(bytes, found);

  // The window ends before the first digit or whitespace of several bytes.
  Bits known = simd::within(~Bits{0}, remaining);
  for (Bits leads = found.other_lead & known; leads; leads &= leads - 1) {
    const int lead = std::countr_zero(leads);
    const unsigned kind = kinds_[utf8::decode(bytes + lead).code];
    if (kind & (kNumber | kWhitespace)) {
      known = low_bits(lead);
      break;
    }
    found.letter_lead |= Bits{(kind & kLetter) != 0} << lead;
  }
  const Bits letter = found.letter | found.letter_lead | runs_after(found.letter_lead, found.continuation);
  const Window is{letter,      found.digit,   found.whitespace,  ~(letter | found.digit | found.whitespace),
                  found.space, found.newline, found.continuation};

  const Bits loose = pattern_ == kGpt2 ? is.whitespace : is.whitespace & ~runs_after(is.other, is.newline);
  Bits starts = pattern_ == kGpt2 ? gpt2_starts(is) : qwen_starts(is, loose, pattern_ != kQwen);
  for (Bits quotes = found.apostrophe & starts & known; quotes; quotes &= quotes - 1) {
    const int quote = std::countr_zero(quotes);
    if (const std::size_t size = contraction_size(text.substr(at + quote))) {
      starts = (starts & ~(Bits{2} << quote)) | Bits{1} << size << quote;
    }
  }

  // How whitespace is cut depends on what follows it, so a run that reaches the end waits for the next
  // window.
  const int last = highest(known);
  if (loose >> last & 1) known &= simd::within(~Bits{0}, std::bit_width(~loose & known) + 1);
  starts &= known & ~Bits{1};
  cuts.set_from(at, starts);
  if (remaining <= 64 && static_cast<std::size_t>(std::bit_width(known)) == remaining && !(loose >> last & 1))
    return text.size();

  // Four bytes past its start, a piece that is still in letters is past any prefix or contraction.
  const int last_start = highest(starts), last_char = highest(known & ~is.continuation);
  return at + (last_char >= last_start + 4 && (letter >> last_char & 1) ? last_char : last_start);
}

}  // namespace piecework
