// What models share for text that their vocabulary lacks.
#pragma once

#include <array>

#include "model/string_table.hpp"

namespace piecework {

// A vocabulary may lack its unknown token. That is an error only when a text needs it.
inline Id require_unknown(Id id, std::string_view text) {
  if (id != kNoId) return id;
  throw Error(Error::kUsage, "\"" + std::string(text.substr(0, 40)) +
                                 "\" needs the unknown token, which the vocabulary lacks.");
}

// The tokens `<0x00>` to `<0xFF>`, or none.
class ByteTokens {
 public:
  ByteTokens(const StringTable& vocab, bool enabled) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    for (std::size_t byte = 0; byte < 256; ++byte) {
      const std::string name = {'<', '0', 'x', kDigits[byte / 16], kDigits[byte % 16], '>'};
      ids[byte] = enabled ? vocab.find(name) : kNoId;
    }
  }

  Id operator[](char byte) const noexcept { return ids[byte_at(&byte)]; }

  bool can_spell(std::string_view text) const noexcept {
    for (const char byte : text) {
      if ((*this)[byte] == kNoId) return false;
    }
    return true;
  }

  std::array<Id, 256> ids;
};

}  // namespace piecework
