// The readers in this folder are the quick way through a vocabulary that is in good order, and name no fault.
// At anything unforeseen they give up, and the file goes to the reader in Python, which knows every layout
// and every error.
#pragma once

namespace piecework {

struct Untidy {};

inline void require_tidy(bool condition) {
  if (!condition) [[unlikely]] {
    throw Untidy{};
  }
}

}  // namespace piecework
