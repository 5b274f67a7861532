// Scratch space that a thread keeps from call to call.
#pragma once

#include <cstddef>
#include <utility>

namespace piecework {

// Lends out its thread's `Scratch`, and keeps it for the next call unless it has grown large. It is moved,
// as a signal handler may start another call in the middle of this one.
template <class Scratch>
class Borrowed : public Scratch {
 public:
  Borrowed() : Scratch(std::move(kept())) {}
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    if (this->allocated_bytes() <= kMostKeptBytes) kept() = std::move(*this);
  }

 private:
  static constexpr std::size_t kMostKeptBytes = 1 << 20;

  static Scratch& kept() noexcept {
    thread_local Scratch scratch;
    return scratch;
  }
};

}  // namespace piecework
