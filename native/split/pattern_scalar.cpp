#include "split/pattern.hpp"

namespace piecework {

// Each method takes a place, and returns the end of what it matches there: the same place if nothing.
class PatternScanner {
 public:
  using enum PatternCutter::Kind;

  PatternScanner(const PatternCutter& cutter, std::string_view text) : cutter_(cutter), text_(text) {}

  std::size_t gpt2(std::size_t at) const {
    if (const std::size_t end = contraction(at); end > at) return end;
    const std::size_t start = after_space(at);
    if (is(start, kLetter)) return run(start, kLetter);
    if (is(start, kNumber)) return run(start, kNumber);
    if (const std::size_t end = others(start); end > start) return end;
    return spaces(at);
  }

  // Also Llama 3 and cl100k, which take three digits at a time.
  std::size_t qwen(std::size_t at, int most_digits) const {
    if (const std::size_t end = contraction(at); end > at) return end;
    if (const std::size_t start = after_prefix(at, kLetter | kNumber); is(start, kLetter))
      return run(start, kLetter);
    return wordless(at, most_digits, "\r\n");
  }

  std::size_t o200k(std::size_t at) const {
    const std::size_t starts[] = {after_prefix(at, kLetter | kNumber), at};
    for (const std::size_t start : starts) {
      if (const std::size_t end = ending_in_lower(start); end > start) return contraction(end);
    }
    // With no lower case to follow, only capitals are left.
    if (const std::size_t end = run(starts[0], kUpper); end > starts[0]) return contraction(end);
    return wordless(at, 3, "\r\n/");
  }

  // The one pattern that leaves gaps. A gap is a piece too.
  std::size_t deepseek(std::size_t at) const {
    if (const std::size_t end = deepseek_match(at); end > at) return end;
    do at = next(at);
    while (at < text_.size() && deepseek_match(at) == at);
    return at;
  }

 private:
  unsigned kind(std::size_t at) const { return cutter_.kinds_[utf8::decode(&text_[at]).code]; }
  bool is(std::size_t at, unsigned kinds) const { return at < text_.size() && (kind(at) & kinds); }
  bool is_newline(std::size_t at) const { return text_[at] == '\n' || text_[at] == '\r'; }
  std::size_t next(std::size_t at) const { return at + utf8::decode(&text_[at]).size; }
  std::size_t previous(std::size_t at) const { return at - utf8::decode_before(text_.data() + at).size; }

  template <class Test>
  std::size_t run_while(std::size_t at, Test&& test) const {
    while (at < text_.size()) {
      const utf8::Char next = utf8::decode(&text_[at]);
      if (!test(cutter_.kinds_[next.code])) break;
      at += next.size;
    }
    return at;
  }
  std::size_t run(std::size_t at, unsigned kinds) const {
    return run_while(at, [=](unsigned kind) { return kind & kinds; });
  }
  std::size_t others(std::size_t at) const {
    return run_while(at, [](unsigned kind) { return !(kind & (kLetter | kNumber | kWhitespace)); });
  }
  std::size_t run_of(std::size_t at, std::string_view bytes) const {
    return std::min(text_.find_first_not_of(bytes, at), text_.size());
  }

  std::size_t contraction(std::size_t at) const { return at + cutter_.contraction_size(text_.substr(at)); }
  std::size_t after_space(std::size_t at) const { return at + (text_[at] == ' '); }
  std::size_t after_prefix(std::size_t at, unsigned excluded) const {
    return is_newline(at) || is(at, excluded) ? at : next(at);
  }

  // `\p{N}{1,most}| ?[^\s\p{L}\p{N}]+[trailing]*`, or else whitespace.
  std::size_t wordless(std::size_t at, int most_digits, std::string_view trailing) const {
    if (is(at, kNumber)) {
      while (most_digits-- > 0 && is(at, kNumber)) at = next(at);
      return at;
    }
    const std::size_t start = after_space(at), end = others(start);
    return end > start ? run_of(end, trailing) : spaces(at);
  }

  // `\s*[\r\n]+|\s+(?!\S)|\s+`. GPT-2 lacks the first part, and cl100k takes all at the end of the text.
  std::size_t spaces(std::size_t at) const {
    // Plain spaces are most of any long run, and hold no newline.
    std::size_t plain = at;
    while (text_.substr(plain).starts_with("        ")) plain += 8;
    const std::size_t end = run(plain, kWhitespace);
    if (end == at || (end == text_.size() && cutter_.pattern_ == PatternCutter::kCl100k)) return end;
    if (cutter_.pattern_ != PatternCutter::kGpt2) {
      for (std::size_t last = end; last > plain; --last) {
        if (is_newline(last - 1)) return last;
      }
    }
    return end == text_.size() || previous(end) == at ? end : previous(end);
  }

  // `[upper]*[lower]+`, where caseless letters and marks are in both classes.
  std::size_t ending_in_lower(std::size_t at) const {
    std::size_t end = run(at, kUpper | kCaseless | kMark);
    if (is(end, kLower)) return run(end, kLower | kCaseless | kMark);
    while (end > at && is(previous(end), kUpper)) end = previous(end);
    return end;
  }

  std::size_t deepseek_match(std::size_t at) const {
    if (byte_at(&text_[at]) < 0x80 && is(at, kSymbol)) {
      std::size_t end = at + 1;
      while (is(end, kLetter) && byte_at(&text_[end]) < 0x80) ++end;
      if (end > at + 1) return end;
    }
    for (const std::size_t start : {after_prefix(at, kLetter | kSymbol), at}) {
      if (is(start, kLetter | kMark)) return run(start, kLetter | kMark);
    }
    const std::size_t start = after_space(at);
    return is(start, kSymbol) ? run_of(run(start, kSymbol), "\r\n") : spaces(at);
  }

  const PatternCutter& cutter_;
  std::string_view text_;
};

PatternCutter::PatternCutter(Pattern pattern, const std::vector<const CharSet*>& classes)
    : pattern_(pattern) {
  for (std::size_t bit = 0; bit < classes.size(); ++bit) {
    for_each_member(*classes[bit],
                    [&](char32_t code) { kinds_.edit(code) = static_cast<std::uint8_t>(1 << bit); });
  }
}

void PatternCutter::mark(std::string_view text, Bitmap& cuts) const {
  const bool has_windows = simd::active.classify && pattern_ != kDeepSeek;
  for (std::size_t at = 0, steps = 0; at < text.size(); poll_interrupt_at(++steps)) {
    const std::size_t reached = has_windows ? scan_window(text, at, cuts) : at;
    if (reached > at) {
      at = reached;
    } else {
      at = scan_piece(text, at);
      cuts.set(at);
    }
  }
}

std::size_t PatternCutter::scan_piece(std::string_view text, std::size_t at) const noexcept {
  const PatternScanner scanner(*this, text);
  if (pattern_ == kGpt2) return scanner.gpt2(at);
  if (pattern_ == kO200k) return scanner.o200k(at);
  if (pattern_ == kDeepSeek) return scanner.deepseek(at);
  return scanner.qwen(at, pattern_ == kQwen ? 1 : 3);
}

std::size_t PatternCutter::contraction_size(std::string_view text) const noexcept {
  if (text.size() < 2 || text[0] != '\'') return 0;
  const int fold = pattern_ == kGpt2 ? 0 : 'a' - 'A';
  const int first = text[1] | fold, second = text.size() > 2 ? text[2] | fold : 0;
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
  if (second == 'e' ? first == 'r' || first == 'v' : second == 'l' && first == 'l') return 3;
  return fold && text.starts_with("'\u017F") ? 3 : 0;  // the long s folds to s
}

}  // namespace piecework
