// A stretch of a text.
#pragma once

#include <cstddef>
#include <cstdint>

namespace piecework {

// Places inside the engine take 32 bits, so no stage is given more than this at once.
inline constexpr std::size_t kMostStretchBytes = std::size_t{1} << 30;

struct Span {
  std::uint32_t begin, end;

  static Span of(std::size_t begin, std::size_t end) noexcept {
    return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
  }
};

}  // namespace piecework
