#include "read/json_cursor.hpp"

#include <charconv>

#include "base/utf8.hpp"

namespace piecework {

// The cursor is past the first character that ended a run of text.
std::string_view JsonCursor::escaped_string(const char* begin) {
  unescaped_.clear();
  for (std::size_t steps = 0;; poll_interrupt_at(++steps)) {
    unescaped_.append(begin, at_ - 1);
    if (at_[-1] == '"') return unescaped_;
    require_tidy(at_[-1] == '\\');
    utf8::append(unescaped_, escaped_char());
    begin = at_;
    run_of_text();
  }
}

char32_t JsonCursor::escaped_char() {
  constexpr std::string_view kLetters = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
  if (const std::size_t place = kLetters.find(next()); place != kLetters.npos) return kMeanings[place];
  require_tidy(at_[-1] == 'u');
  const char32_t high = code_unit();
  if (high < 0xD800 || high > 0xDFFF) return high;
  require_tidy(high < 0xDC00 && next() == '\\' && next() == 'u');
  const char32_t low = code_unit();
  require_tidy(low >= 0xDC00 && low <= 0xDFFF);
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

char32_t JsonCursor::code_unit() {
  std::uint16_t unit = 0;
  require_tidy(end_ - at_ >= 4 && std::from_chars(at_, at_ + 4, unit, 16).ptr == at_ + 4);
  at_ += 4;
  return unit;
}

// Returns how many there were, which is at least one.
int JsonCursor::append_digits(std::uint64_t& number) {
  int count = 0;
  for (; at_ < end_ && *at_ >= '0' && *at_ <= '9'; ++count) {
    require_tidy(number < 100'000'000'000'000'000);
    number = number * 10 + (*at_++ - '0');
  }
  require_tidy(count > 0);
  return count;
}

std::uint64_t JsonCursor::whole_number() {
  const bool starts_with_zero = peek() == '0';
  std::uint64_t number = 0;
  require_tidy(append_digits(number) == 1 || !starts_with_zero);
  return number;
}

double JsonCursor::score() {
  constexpr int kMostExactPower = 22;
  const bool is_negative = accept('-');
  require_tidy(at_ < end_ && *at_ >= '0');
  std::uint64_t digits = whole_number();
  if (!accept_at_once('.'))
    return static_cast<double>(static_cast<std::int64_t>(digits) * (is_negative ? -1 : 1));
  int decimals = append_digits(digits);
  require_tidy(decimals <= kMostExactPower);
  double scale = 1;
  while (decimals-- > 0) scale *= 10;
  return static_cast<double>(digits) / (is_negative ? -scale : scale);
}

std::string_view JsonCursor::skip() {
  peek();
  const char* const begin = at_;
  std::size_t depth = 0, steps = 0;
  do {
    poll_interrupt_at(++steps);
    const char mark = next();
    if (mark == '"') {
      while (run_of_text() != '"') next();
    }
    depth += (mark == '[' || mark == '{') - (mark == ']' || mark == '}');
  } while (depth > 0 || (at_ < end_ && *at_ != ',' && *at_ != '}' && *at_ != ']' && byte_at(at_) > ' '));
  return {begin, at_};
}

}  // namespace piecework
