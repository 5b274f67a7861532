#include "text/source.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "simd/kernels.hpp"

namespace piecework {

namespace {

void append_utf8(Source text, TextBuffer& to) {
  const std::size_t length = text.length;
  switch (text.encoding) {
    case Source::kLatin1:
      return to.set_end(simd::active.latin1_to_utf8(text.units<std::uint8_t>(), length, to.room(2 * length)));
    case Source::kUcs2:
      return to.set_end(simd::active.ucs2_to_utf8(text.units<std::uint16_t>(), length, to.room(3 * length)));
    case Source::kUcs4:
      return to.set_end(simd::active.ucs4_to_utf8(text.units<std::uint32_t>(), length, to.room(4 * length)));
    default:
      return to.append({text.units<char>(), length});
  }
}

}  // namespace

std::string_view Source::to_utf8(TextBuffer& buffer) const {
  constexpr std::size_t kUnitsBetweenPolls = 1 << 20;
  buffer.clear();
  for (std::size_t at = 0; at < length; at += kUnitsBetweenPolls) {
    poll_interrupt_at(at);
    append_utf8(slice(at, std::min(at + kUnitsBetweenPolls, length)), buffer);
  }
  if (encoding == kUtf8 && !utf8::is_valid(buffer.view())) {
    throw Error(Error::kUsage, "A text in the column is not valid UTF-8.");
  }
  return buffer.view();
}

}  // namespace piecework
