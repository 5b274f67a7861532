// GPT-2's printable character for each byte. Visible Latin-1 bytes stand for themselves, and the 68 others
// take the characters from U+0100 on, in order.
#pragma once

#include <array>
#include <optional>

#include "base/utf8.hpp"

namespace piecework {

inline constexpr auto kSpellingOfByte = [] {
  std::array<char32_t, 256> spelling{};
  for (char32_t byte = 0, spare = 0x100; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spelling[byte] = visible ? byte : spare++;
  }
  return spelling;
}();

// The bytes that a token spells, if all its characters stand for one.
inline std::optional<std::string> spelled_bytes(std::string_view token) {
  static constexpr auto kByteOfSpelling = [] {
    std::array<int, 0x100 + 68> bytes{};
    bytes.fill(-1);
    for (int byte = 0; byte < 256; ++byte) bytes[kSpellingOfByte[byte]] = byte;
    return bytes;
  }();
  std::string bytes;
  for (std::size_t at = 0; at < token.size();) {
    const utf8::Char next = utf8::decode(token.data() + at);
    if (next.code >= kByteOfSpelling.size() || kByteOfSpelling[next.code] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOfSpelling[next.code]);
    at += next.size;
  }
  return bytes;
}

}  // namespace piecework
