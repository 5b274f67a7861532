// Reads bytes that need not be UTF-8, and parts them as Python's errors="replace" and Rust's lossy reader do.
#pragma once

#include "base/utf8.hpp"

namespace piecework::decode {

inline constexpr std::string_view kReplacementBytes = "\xEF\xBF\xBD";

struct Sequence {
  // kUnfinished: the bytes end here, and more of them could still make a character.
  enum Kind { kCharacter, kInvalid, kUnfinished };

  Kind kind;
  std::size_t size;
};

// The character that `bytes` starts with, or else the longest start of one. `bytes` is not empty.
inline Sequence first_sequence(std::string_view bytes) noexcept {
  const unsigned lead = byte_at(bytes.data());
  if (lead < 0x80) return {Sequence::kCharacter, 1};
  if (lead < 0xC2 || lead > 0xF4) return {Sequence::kInvalid, 1};
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates, and codes past U+10FFFF.
  unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (std::size_t i = 1; i < size; ++i, least = 0x80, most = 0xBF) {
    if (i == bytes.size()) return {Sequence::kUnfinished, i};
    const unsigned next = byte_at(bytes.data() + i);
    if (next < least || next > most) return {Sequence::kInvalid, i};
  }
  return {Sequence::kCharacter, size};
}

// How many of the first bytes are whole characters.
inline std::size_t valid_length(std::string_view bytes) noexcept {
  std::size_t length = 0;
  while (length < bytes.size()) {
    const Sequence next = first_sequence(bytes.substr(length));
    if (next.kind != Sequence::kCharacter) break;
    length += next.size;
  }
  return length;
}

// Calls `visit(code)` for each character, with U+FFFD for each invalid sequence. An unfinished one counts as
// invalid if `is_end`, and is otherwise left over. Returns the number of bytes used.
template <class Visit>
std::size_t read_lossily(std::string_view bytes, bool is_end, Visit&& visit) {
  std::size_t used = 0;
  while (used < bytes.size()) {
    const Sequence next = first_sequence(bytes.substr(used));
    if (next.kind == Sequence::kUnfinished && !is_end) break;
    visit(next.kind == Sequence::kCharacter ? utf8::decode(bytes.data() + used).code : utf8::kReplacement);
    used += next.size;
  }
  return used;
}

// As `read_lossily`, but with U+FFFD for each byte of an invalid sequence.
template <class Visit>
std::size_t read_bytewise(std::string_view bytes, bool is_end, Visit&& visit) {
  for (std::size_t used = 0;; ++used) {
    const std::string_view valid = bytes.substr(used, valid_length(bytes.substr(used)));
    utf8::for_each(valid, visit);
    used += valid.size();
    if (used == bytes.size()) return used;
    if (!is_end && first_sequence(bytes.substr(used)).kind == Sequence::kUnfinished) return used;
    visit(utf8::kReplacement);
  }
}

}  // namespace piecework::decode
