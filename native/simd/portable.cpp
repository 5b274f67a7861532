#include <cstdlib>
#include <string_view>

#include "base/utf8.hpp"
#include "simd/kernels.hpp"
#include "simd/levels.hpp"

namespace piecework::simd {
namespace {

std::uint64_t match(const ByteSet& set, const char* at) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; ++i) bits |= std::uint64_t{set.contains(byte_at(at + i))} << i;
  return bits;
}

bool match_all(const ByteSet& set, std::string_view text, std::uint64_t* words) {
  std::uint64_t any = 0;
  for (std::size_t at = 0; at < text.size(); at += 64) {
    any |= * words++ = within(match(set, text.data() + at), text.size() - at);
  }
  return any;
}

std::uint8_t* classify(const CharClasses& classes, std::string_view text, std::uint8_t* to) {
  for (const char& byte : text) {
    if (!utf8::is_continuation(byte)) *to++ = classes.of(&byte);
  }
  return to;
}

void mark_flagged(const std::uint8_t* flags, std::string_view text, std::uint64_t* words) {
  for (std::size_t start = 0; start < text.size(); start += 64) {
    std::uint64_t bits = 0, bit = 1;
    for (const char byte : text.substr(start, 64)) {
      const bool is_first = !utf8::is_continuation(byte);
      bits |= bit & -std::uint64_t{is_first && *flags >= 0x80};
      flags += is_first;
      bit <<= 1;
    }
    *words++ |= bits;
  }
}

void mark_han(std::string_view text, std::uint64_t* words) {
  for (std::size_t at = 0; at + 2 < text.size(); ++at) {
    const unsigned first_two = byte_at(&text[at]) << 8 | byte_at(&text[at + 1]);
    if (first_two < 0xE4B8 || first_two > 0xE9BF) continue;
    for (const std::size_t side : {at, at + 3}) words[side / 64] |= std::uint64_t{1} << side % 64;
  }
}

std::uint32_t* list_bits(const std::uint64_t* words, std::size_t count, std::uint32_t base,
                         std::uint32_t* to) {
  for (std::size_t i = 0; i < count; ++i, base += 64) {
    for (std::uint64_t bits = words[i]; bits; bits &= bits - 1) *to++ = base + std::countr_zero(bits);
  }
  return to;
}

template <class Unit>
char* to_utf8(const Unit* from, std::size_t count, char* to) {
  for (std::size_t i = 0; i < count; ++i) to = utf8::encode(from[i], to);
  return to;
}

const Kernels& choose() {
  const char* setting = std::getenv("PIECEWORK_SCALAR");
  const bool forced = setting && *setting && std::string_view(setting) != "0";
  return !forced && vector_kernels() ? *vector_kernels() : kPortable;
}

}  // namespace

constinit const Kernels kPortable = {"portable",
                                     match,
                                     match_all,
                                     classify,
                                     mark_flagged,
                                     mark_han,
                                     list_bits,
                                     to_utf8<std::uint8_t>,
                                     to_utf8<std::uint16_t>,
                                     to_utf8<std::uint32_t>};

const bool uses_vectors = &choose() != &kPortable;
const Kernels active = choose();

}  // namespace piecework::simd
