#include "base/utf8.hpp"

namespace piecework::utf8 {

bool is_valid(std::string_view bytes) noexcept {
  constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  while (at < end) {
    if (end - at >= 8 && !(load<std::uint64_t>(at) & 0x8080808080808080)) {
      at += 8;
      continue;
    }
    const int size = std::countl_one(byte_at(at));
    if (size == 0) {
      ++at;
      continue;
    }
    if (size == 1 || size > 4 || end - at < size) return false;
    for (int i = 1; i < size; ++i) {
      if (!is_continuation(at[i])) return false;
    }
    const char32_t code = decode(at).code;
    if (code < kLeastOfSize[size] || code > 0x10FFFF) return false;
    at += size;
  }
  return true;
}

}  // namespace piecework::utf8
