#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <system_error>
#include <utility>
#include <vector>

namespace piecework {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{100};

thread_local InterruptScope* current_scope = nullptr;

struct Cancelled {};

}  // namespace

InterruptScope::InterruptScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(current_scope, this)) {}

InterruptScope::~InterruptScope() { current_scope = outer_; }

void poll_interrupt() {
  if (!current_scope) return;
  const long long now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  long long& next_check = current_scope->next_check_ms_;
  if (now < next_check) return;
  const bool just_started = next_check == 0;
  next_check = now + kCheckInterval.count();
  if (just_started) return;
  for (const InterruptScope* scope = current_scope; scope; scope = scope->outer_) scope->check_();
}

void run_workers(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count <= 1) return work(0);
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& task) {
    try {
      const InterruptScope scope([&] {
        if (failed) throw Cancelled{};
      });
      task();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::vector<std::future<void>> others;
  others.reserve(count);
  try {
    for (std::size_t worker = 1; worker < count; ++worker) {
      others.push_back(std::async(std::launch::async, [&, worker] { guarded([&] { work(worker); }); }));
    }
  } catch (const std::system_error&) {  // The workers that did start share the tasks.
  }
  guarded([&] {
    work(0);
    for (const auto& other : others) {
      while (other.wait_for(kCheckInterval) == std::future_status::timeout) poll_interrupt();
    }
  });
  others.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace piecework
