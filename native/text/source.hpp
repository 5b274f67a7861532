// A caller's text, read where it lies: a Python str in one of its three widths, or UTF-8 from Arrow.
#pragma once

#include <string_view>

#include "base/buffer.hpp"

namespace piecework {

// UTF-8 text with `kPadding` readable bytes on both sides.
class TextBuffer {
 public:
  void clear() { bytes_.resize(kPadding); }
  std::size_t size() const noexcept { return bytes_.size() - kPadding; }
  std::size_t allocated_bytes() const noexcept { return bytes_.allocated_bytes(); }

  // As in `Buffer`; `clear` comes first. The padding may be written to as well.
  char* room(std::size_t count) { return bytes_.room(count + kPadding); }
  void set_end(const char* end) noexcept { bytes_.set_end(end); }
  void append(std::string_view text) {
    char* to = room(text.size());
    set_end(std::copy(text.begin(), text.end(), to));
  }

  std::string_view view() {
    room(0);
    return {bytes_.data() + kPadding, size()};
  }

 private:
  Buffer<char> bytes_;
};

struct Source {
  // kUtf8 is not trusted, and is checked as it is read.
  enum Encoding : std::uint8_t { kAscii, kLatin1, kUcs2, kUcs4, kUtf8 };

  const void* data = nullptr;
  std::size_t length = 0;  // in units of the encoding
  Encoding encoding = kAscii;

  template <class Unit>
  const Unit* units() const noexcept {
    return static_cast<const Unit*>(data);
  }
  std::size_t unit_size() const noexcept { return encoding == kUcs4 ? 4 : encoding == kUcs2 ? 2 : 1; }

  Source slice(std::size_t begin, std::size_t end) const noexcept {
    return {units<char>() + begin * unit_size(), end - begin, encoding};
  }

  // Replaces the content of `buffer` with this text, and returns it.
  std::string_view to_utf8(TextBuffer& buffer) const;
};

}  // namespace piecework
