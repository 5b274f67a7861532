// Walks JSON that is in good order, and builds nothing.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "base/parallel.hpp"
#include "read/untidy.hpp"

namespace piecework {

class JsonCursor {
 public:
  explicit JsonCursor(std::string_view json) : at_(json.data()), end_(at_ + json.size()) {}

  // The next character that is no whitespace, or NUL at the end.
  char peek() noexcept {
    while (at_ < end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
    return at_ < end_ ? *at_ : '\0';
  }

  bool is_at_end() noexcept { return !peek() && at_ == end_; }

  bool accept(char mark) noexcept {
    const bool is_there = peek() == mark;
    at_ += is_there;
    return is_there;
  }

  void expect(char mark) { require_tidy(accept(mark)); }

  // Calls `read()` at each item of an array.
  template <class Read>
  void items(Read&& read) {
    each('[', ']', read);
  }

  // Calls `read(key)` at the value of each member of an object. The key lasts until the next string is read.
  template <class Read>
  void members(Read&& read) {
    each('{', '}', [&] {
      const std::string_view key = string();
      expect(':');
      read(key);
    });
  }

  // It lasts until the next string is read.
  std::string_view string() {
    expect('"');
    const char* const begin = at_;
    if (run_of_text() == '"') [[likely]] {
      return {begin, at_ - 1};
    }
    return escaped_string(begin);
  }

  // Below 10^18, with no sign.
  std::uint64_t whole_number();

  // As serde_json reads it. Plain twin: formats/tokenizer_json/scores.py.
  double score();

  // Returns any value as it is written. It only finds the end, and checks nothing.
  std::string_view skip();

 private:
  template <class Read>
  void each(char open, char close, Read&& read) {
    expect(open);
    if (accept(close)) return;
    std::size_t count = 0;
    do {
      poll_interrupt_at(++count);
      read();
    } while (accept(','));
    expect(close);
  }

  // Moves past the next quote, backslash or control character, and returns it.
  char run_of_text() {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    for (; end_ - at_ >= 8; at_ += 8) {
      // A difference that borrows sets a high bit. It may set later ones too, but only the first counts.
      const auto word = load<std::uint64_t>(at_);
      const std::uint64_t borrows =
          ((word ^ '"' * kOnes) - kOnes) | ((word ^ '\\' * kOnes) - kOnes) | (word - ' ' * kOnes);
      if (const std::uint64_t stops = borrows & ~word & 0x80 * kOnes) {
        at_ += std::countr_zero(stops) / 8;
        return *at_++;
      }
    }
    while (at_ < end_ && *at_ != '"' && *at_ != '\\' && byte_at(at_) >= ' ') ++at_;
    return next();
  }

  char next() {
    require_tidy(at_ < end_);
    return *at_++;
  }

  bool accept_at_once(char mark) noexcept { return at_ < end_ && *at_ == mark && ++at_; }
  std::string_view escaped_string(const char* begin);
  char32_t escaped_char();
  char32_t code_unit();
  int append_digits(std::uint64_t& number);

  const char* at_;
  const char* end_;
  std::string unescaped_;
};

}  // namespace piecework
