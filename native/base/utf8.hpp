// Characters in UTF-8. All text inside the engine is valid UTF-8, except that a surrogate may stand in it
// as three bytes (Python's "surrogatepass"), so nothing here checks its input but `is_valid`.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace piecework::utf8 {

inline constexpr char32_t kReplacement = 0xFFFD;

struct Char {
  char32_t code;
  std::uint32_t size;
};

inline bool is_continuation(char byte) noexcept { return (byte & 0xC0) == 0x80; }

inline char32_t decode_three(const char* at) noexcept {
  return (at[0] & 0x0F) << 12 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F);
}

inline Char decode(const char* at) noexcept {
  const char32_t lead = byte_at(at);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xE0) return {(lead & 0x1F) << 6 | (at[1] & 0x3F), 2};
  if (lead < 0xF0) return {decode_three(at), 3};
  return {(lead & 0x07) << 18 | (at[1] & 0x3F) << 12 | (at[2] & 0x3F) << 6 | (at[3] & 0x3F), 4};
}

// The character that ends just before `end`.
inline Char decode_before(const char* end) noexcept {
  do --end;
  while (is_continuation(*end));
  return decode(end);
}

// Writes up to four bytes, and returns their end.
inline char* encode(char32_t code, char* to) noexcept {
  const auto put = [&](char32_t byte) { *to++ = static_cast<char>(byte); };
  if (code < 0x80) {
    put(code);
    return to;
  }
  if (code < 0x800) {
    put(0xC0 | code >> 6);
  } else {
    if (code < 0x10000) {
      put(0xE0 | code >> 12);
    } else {
      put(0xF0 | code >> 18);
      put(0x80 | (code >> 12 & 0x3F));
    }
    put(0x80 | (code >> 6 & 0x3F));
  }
  put(0x80 | (code & 0x3F));
  return to;
}

inline void append(std::string& text, char32_t code) {
  char bytes[4];
  text.append(bytes, encode(code, bytes) - bytes);
}

inline std::size_t count_chars(std::string_view text) noexcept {
  std::size_t count = 0;
  for (const char byte : text) count += !is_continuation(byte);
  return count;
}

// Calls `visit(code)` for each character.
template <class Visit>
void for_each(std::string_view text, Visit&& visit) {
  for (std::size_t at = 0; at < text.size();) {
    const Char next = decode(text.data() + at);
    visit(next.code);
    at += next.size;
  }
}

// Whether the functions above may be given `bytes`. Surrogates pass.
bool is_valid(std::string_view bytes) noexcept;

}  // namespace piecework::utf8
