#include "layout/truncation.hpp"

#include <algorithm>
#include <string>

#include "base/error.hpp"

namespace piecework {

using std::to_string;

std::size_t Truncation::room(std::size_t markers) const {
  if (max_length >= markers) return max_length - markers;
  throw Error(Error::kUsage,
              "max_length=" + to_string(max_length) + " is less than the " + to_string(markers) +
                  " special tokens that are added. Raise it, or pass add_special_tokens=False.");
}

Lengths Truncation::keep(Lengths lengths, std::size_t room) const {
  if (lengths[0] + lengths[1] <= room) return lengths;
  if (room == 0) return {0, 0};
  std::size_t taker;  // the text that gets all the room that the other leaves
  if (strategy == kLongestFirst) {
    taker = odd_to_first || lengths[0] > lengths[1] ? 0 : 1;
    const std::size_t spare = room - std::min(room, lengths[taker]);
    lengths[1 - taker] = std::min(lengths[1 - taker], std::max(room / 2, spare));
  } else {
    taker = strategy == kOnlyFirst ? 0 : 1;
    if (lengths[1 - taker] >= room) {
      throw Error(Error::kUsage, std::string("Only the ") + (taker ? "second" : "first") +
                                     " text may be cut, but the other alone fills the room of " +
                                     to_string(room) + " tokens. Raise max_length, or use 'longest_first'.");
    }
  }
  lengths[taker] = room - lengths[1 - taker];
  return lengths;
}

std::size_t Truncation::window_count(std::size_t length, std::size_t kept) const {
  if (!overflow || length <= kept) return 1;
  if (kept == 0) {
    throw Error(Error::kUsage, "max_length=" + to_string(max_length) +
                                   " leaves a text no token in a window. Raise max_length.");
  }
  if (stride >= kept) {
    throw Error(Error::kUsage, "stride=" + to_string(stride) + " leaves no room in windows of " +
                                   to_string(kept) + " tokens. The largest stride allowed is " +
                                   to_string(kept - 1) + ".");
  }
  return 2 + (length - kept - 1) / (kept - stride);
}

TokenRange Truncation::window(TokenRange text, std::size_t kept, std::size_t index) const noexcept {
  const std::size_t skipped = index * (kept - stride), size = std::min(kept, text.size() - skipped);
  if (from_left) return {text.end - skipped - size, text.end - skipped};
  return {text.begin + skipped, text.begin + skipped + size};
}

}  // namespace piecework
