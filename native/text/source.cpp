#include "text/source.hpp"

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "simd/kernels.hpp"

namespace piecework {

std::string_view Source::to_utf8(TextBuffer& buffer) const {
  buffer.clear();
  switch (encoding) {
    case kLatin1:
      buffer.set_end(simd::active.latin1_to_utf8(units<std::uint8_t>(), length, buffer.room(2 * length)));
      break;
    case kUcs2:
      buffer.set_end(simd::active.ucs2_to_utf8(units<std::uint16_t>(), length, buffer.room(3 * length)));
      break;
    case kUcs4:
      buffer.set_end(simd::active.ucs4_to_utf8(units<std::uint32_t>(), length, buffer.room(4 * length)));
      break;
    default:
      buffer.append({units<char>(), length});
  }
  if (encoding == kUtf8 && !utf8::is_valid(buffer.view())) {
    throw Error(Error::kUsage, "A text in the column is not valid UTF-8.");
  }
  return buffer.view();
}

}  // namespace piecework
