// Threads, and stopping long work on Ctrl-C.
//
// A thread outlives its call by a fraction of a millisecond, in case another follows. Nobody waits for one
// that has not begun, so a forked child has nothing to repair.
#pragma once

#include <cstddef>
#include <functional>

namespace piecework {

// While one exists, `poll_interrupt` on this thread calls `check` about ten times a second.
// `check` throws to stop the work.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();

  std::function<void()> check_;
  InterruptScope* outer_;
  long long next_check_ms_ = 0;
};

// Any loop that can run for long calls this every millisecond or so.
void poll_interrupt();

// For a loop that counts its cheap steps, one or 64 at a time.
inline void poll_interrupt_at(std::size_t step) {
  if (step % 65536 == 0 && step > 0) [[unlikely]] {
    poll_interrupt();
  }
}

// Runs `work(worker)` for each worker below `count`, worker 0 on the calling thread, and waits for all.
// The first exception stops the others at their next `poll_interrupt`, and is thrown here. A worker whose
// thread is refused, or is not ready until worker 0 is done, does not run: draw tasks from a shared counter.
void run_workers(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace piecework
