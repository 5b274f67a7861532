// Tokens by number, each with the text that it decodes to if the chain has a shortcut.
#pragma once

#include "base/tables.hpp"
#include "decode/shortcut.hpp"

namespace piecework::decode {

enum TokenFlag : std::uint8_t {
  kSpaced = 1,        // a space comes before the text, unless the token before it glues
  kGlues = 2,         // no space comes after the text but its own
  kInline = 4,        // the slot holds the text
  kFallbackByte = 8,  // the text is like `<0x41>`
  kPlainOnly = 16,    // the shortcut does not hold for this token
  kMissing = 32,      // no token has this number
};

// Half a cache line, with the text in the units of a Python str. It is copied whole, whatever its size.
struct Slot {
  static constexpr std::size_t kUnits = 15;

  char16_t units[kUnits];
  std::uint8_t size, flags;
};
static_assert(sizeof(Slot) == 32);

struct Token {
  std::string_view string;  // what the chain is given
  std::string_view text;    // what it adds in the middle of a run
  std::string_view edge;    // what it adds at the end of a run that differs, if one does
  std::uint8_t flags;
};

class TokenTable {
 public:
  static void build(std::span<const std::optional<std::string>> strings,
                    const std::optional<Shortcut>& shortcut, TableWriter& writer);

  explicit TokenTable(Tables tables)
      : reader_(std::move(tables)),
        slots_(reader_.array<Slot>()),
        bounds_(reader_.array<std::uint32_t>()),
        bytes_(reader_.array<char>().data()) {}

  std::span<const Slot> slots() const noexcept { return slots_; }

  Token operator[](std::size_t number) const noexcept {
    const auto field = [&](std::size_t at) {
      return std::string_view(bytes_ + bounds_[at], bounds_[at + 1] - bounds_[at]);
    };
    return {field(3 * number), field(3 * number + 1), field(3 * number + 2), slots_[number].flags};
  }

 private:
  TableReader reader_;
  std::span<const Slot> slots_;
  std::span<const std::uint32_t> bounds_;  // of each token's string, text and edge
  const char* bytes_;
};

}  // namespace piecework::decode
