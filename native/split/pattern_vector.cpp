// The cuts of 64 bytes at once. A window starts where a piece does, or inside a run of letters, which goes on
// in the same way. So no state passes from one window to the next. Scalar twin: pattern_scalar.cpp.
#include "split/pattern.hpp"

namespace piecework {
namespace {

using Bits = std::uint64_t;

// A bit for each byte. All bytes of a character are in its class, and digits and whitespace are ASCII.
struct Classes {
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

Bits gpt2_starts(const Classes& is) {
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
Bits qwen_starts(const Classes& is, Bits loose, bool groups_digits) {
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

// The bits below the lowest of `bits`, or all.
Bits before_first(Bits bits) { return ~bits & (bits - 1); }

}  // namespace

// One window, from the classes of its bytes to its cuts.
class PatternWindow {
 public:
  PatternWindow(const PatternCutter& cutter, std::string_view text) noexcept
      : cutter_(cutter), text_(text), known_(simd::within(~Bits{0}, text.size())) {
    simd::ByteKinds found;
    simd::active.classify(text.data(), found);
    apostrophe_ = found.apostrophe;
    find_letters(found);
    const Bits letter = found.letter | found.letter_lead | runs_after(found.letter_lead, found.continuation);
    is_ = {letter,      found.digit,   found.whitespace,  ~(letter | found.digit | found.whitespace),
           found.space, found.newline, found.continuation};

    const auto pattern = cutter.pattern_;
    loose_ = is_.whitespace;
    if (pattern != PatternCutter::kGpt2) loose_ &= ~runs_after(is_.other, is_.newline);
    starts_ = pattern == PatternCutter::kGpt2 ? gpt2_starts(is_)
                                              : qwen_starts(is_, loose_, pattern != PatternCutter::kQwen);
    pattern == PatternCutter::kO200k ? adapt_to_o200k() : cut_after_contractions();
  }

  // Gives the starts of pieces that are certain, and returns where the next window starts.
  std::size_t finish(Bits& starts) noexcept {
    // How whitespace is cut depends on what follows it, so a run that reaches the end waits for the next
    // window.
    const bool ends_loose = loose_ >> highest(known_) & 1;
    if (ends_loose) known_ &= simd::within(~Bits{0}, std::bit_width(~loose_ & known_) + 1);
    starts = starts_ & known_ & ~Bits{1};
    if (static_cast<std::size_t>(std::bit_width(known_)) == text_.size() && !ends_loose) return text_.size();

    // Four bytes past its start, a piece that is still in letters is past any prefix or contraction.
    const int last_start = highest(starts), last_char = highest(known_ & ~is_.continuation);
    const bool goes_on = last_char >= last_start + 4 && (is_.letter >> last_char & 1);
    return goes_on && !(remembered_ >> last_start) ? last_char : last_start;
  }

 private:
  unsigned kind_at(int at) const noexcept { return cutter_.kinds_[utf8::decode(&text_[at]).code]; }

  // The window ends before the first digit or whitespace of several bytes.
  void find_letters(simd::ByteKinds& found) noexcept {
    for (Bits leads = found.other_lead & known_; leads; leads &= leads - 1) {
      const int lead = std::countr_zero(leads);
      const unsigned kind = kind_at(lead);
      if (kind & (PatternCutter::kNumber | PatternCutter::kWhitespace)) {
        known_ = low_bits(lead);
        break;
      }
      found.letter_lead |= Bits{(kind & PatternCutter::kLetter) != 0} << lead;
    }
  }

  void cut_after_contractions() noexcept {
    for (Bits quotes = apostrophe_ & starts_ & known_; quotes; quotes &= quotes - 1) {
      const int quote = std::countr_zero(quotes);
      if (const std::size_t size = cutter_.contraction_size(text_.substr(quote))) {
        starts_ = (starts_ & ~(Bits{2} << quote)) | Bits{1} << size << quote;
      }
    }
  }

  // o200k also cuts from lower case to upper, and leaves a contraction with its word. The window ends where
  // it differs in rarer ways: at a mark, a capital after a caseless letter, or a slash that punctuation takes
  // after its newlines.
  void adapt_to_o200k() noexcept {
    static constexpr auto kCapitals = simd::ByteSet::of('A', 'Z'), kSmall = simd::ByteSet::of('a', 'z');
    static constexpr auto kSlash = simd::ByteSet::of('/', '/');
    static constexpr auto kNotHan = [] {
      auto leads = simd::ByteSet::of(0xC0, 0xE3);
      leads.add(0xEA, 0xFF);
      return leads;
    }();
    const auto match = [&](const simd::ByteSet& set) { return simd::active.match(set, text_.data()); };
    Bits upper = match(kCapitals), lower = match(kSmall);
    Bits doubts = match(kSlash) & (is_.whitespace & ~loose_) << 1;
    for (Bits leads = match(kNotHan) & known_; leads; leads &= leads - 1) {
      const int lead = std::countr_zero(leads);
      const unsigned kind = kind_at(lead);
      upper |= Bits{(kind & PatternCutter::kUpper) != 0} << lead;
      lower |= Bits{(kind & PatternCutter::kLower) != 0} << lead;
      doubts |= Bits{(kind & PatternCutter::kMark) != 0} << lead;
    }
    lower |= runs_after(lower, is_.continuation);
    const Bits caseless = is_.letter & ~(lower | upper | runs_after(upper, is_.continuation));
    known_ &= before_first(doubts | (upper & caseless << 1));
    starts_ |= upper & lower << 1;
    remembered_ = (lower | apostrophe_) & known_;

    int taken = 0;  // a word has one contraction at most
    for (Bits quotes = apostrophe_ & is_.letter << 1 & known_; quotes; quotes &= quotes - 1) {
      const int quote = std::countr_zero(quotes);
      if (const std::size_t size = quote == taken ? 0 : cutter_.contraction_size(text_.substr(quote))) {
        starts_ = (starts_ & ~(low_bits(size) << quote)) | Bits{1} << size << quote;
        taken = quote + static_cast<int>(size);
      }
    }
  }

  const PatternCutter& cutter_;
  std::string_view text_;  // from the window's start to the end of the whole text
  Bits known_;             // the bytes that the window covers
  Classes is_;
  Bits apostrophe_, loose_, starts_;
  Bits remembered_ = 0;  // bytes that bear on the rest of their piece, so that no window may start there
};

std::size_t PatternCutter::scan_window(std::string_view text, std::size_t at, Bitmap& cuts) const noexcept {
  Bits starts;
  const std::size_t covered = PatternWindow(*this, {text.data() + at, text.size() - at}).finish(starts);
  cuts.set_from(at, starts);
  return at + covered;
}

}  // namespace piecework
