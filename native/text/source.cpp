#include "text/source.hpp"

#include "base/error.hpp"
#include "base/utf8.hpp"

namespace piecework {

std::string_view Source::to_utf8(TextBuffer& buffer) const {
  buffer.clear();
  if (encoding == kAscii || encoding == kUtf8) {
    buffer.append({static_cast<const char*>(data), length});
    if (encoding == kUtf8 && !utf8::is_valid(buffer.view()))
      throw Error(Error::kUsage, "A text is not UTF-8.");
    return buffer.view();
  }
  char* to = buffer.room(length * 4);
  for (std::size_t i = 0; i < length; ++i) {
    to = utf8::encode(encoding == kLatin1 ? static_cast<const std::uint8_t*>(data)[i]
                      : encoding == kUcs2 ? static_cast<const std::uint16_t*>(data)[i]
                                          : static_cast<const std::uint32_t*>(data)[i],
                      to);
  }
  buffer.set_end(to);
  return buffer.view();
}

}  // namespace piecework
