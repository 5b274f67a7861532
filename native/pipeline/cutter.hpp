// A pre-tokenizer that drops nothing, so that one bit a byte says all. Cutters combine by marking one bitmap.
#pragma once

#include <string_view>

#include "text/bitmap.hpp"

namespace piecework {

class Cutter {
 public:
  virtual ~Cutter() = default;

  // Sets bit i of `cuts` where a word starts at byte i. Bits 0 and `text.size()` may be set or not, and
  // no later one may be. `text` is not empty, and has `kPadding` readable bytes of any value on each side.
  virtual void mark(std::string_view text, Bitmap& cuts) const = 0;
};

}  // namespace piecework
