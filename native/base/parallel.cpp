#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#ifdef __GLIBC__
#include <pthread.h>
#endif

namespace piecework {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{100};

thread_local InterruptScope* current_scope = nullptr;

struct Cancelled {};

// Sleeping and waking take longer than a small batch does.
template <class Condition>
bool comes_soon(Condition&& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// The workers of one `run_workers`. A helper that comes late finds it closed.
class Crew {
 public:
  explicit Crew(const std::function<void(std::size_t)>& work) : work_(work) {}

  void help() {
    if (busy_++ < kClosed) guarded([&] { work_(next_worker_++); });
    --busy_;
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
  }

  void lead() {
    guarded([&] { work_(0); });
    busy_ += kClosed;
    guarded([&] {
      while (!ends_soon()) poll_interrupt();
    });
    while (!ends_soon()) continue;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  static constexpr std::size_t kClosed = 1 << 30;

  bool ends_soon() {
    const auto has_ended = [&] { return busy_ == kClosed; };
    if (comes_soon(has_ended)) return true;
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kCheckInterval, has_ended);
  }

  template <class Task>
  void guarded(Task&& task) {
    try {
      const InterruptScope scope([&] {
        if (failed_) throw Cancelled{};
      });
      task();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const std::function<void(std::size_t)>& work_;
  std::atomic<std::size_t> busy_ = 0, next_worker_ = 1;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

// Where a thread waits for more work.
class alignas(64) Seat {
 public:
  bool offer(const std::shared_ptr<Crew>& crew) noexcept {
    if (!change(kWaiting, kClaimed)) return false;
    crew_ = crew;
    state_ = kOffered;
    return true;
  }

  bool take() noexcept { return change(kFree, kWaiting); }

  // Null if no offer comes.
  std::shared_ptr<Crew> wait() noexcept {
    while (!comes_soon([&] { return state_ == kOffered; })) {
      if (change(kWaiting, kFree)) return nullptr;
    }
    std::shared_ptr<Crew> crew = std::move(crew_);
    state_ = kFree;
    return crew;
  }

 private:
  enum State { kFree, kWaiting, kClaimed, kOffered };

  bool change(State from, State to) noexcept {
    return state_ == from && state_.compare_exchange_strong(from, to);
  }

  std::atomic<State> state_ = kFree;
  std::shared_ptr<Crew> crew_;
};

// Never destroyed, since a thread may still sit there at exit.
const std::span<Seat> seats(new Seat[64], 64);

void serve(std::shared_ptr<Crew> crew) {
  while (crew) {
    std::exchange(crew, nullptr)->help();
    if (const auto seat = std::ranges::find_if(seats, &Seat::take); seat != seats.end()) crew = seat->wait();
  }
}

#ifdef __GLIBC__

// On another core than the caller's, where Linux may leave it waiting for milliseconds.
bool start_thread(const std::shared_ptr<Crew>& crew) noexcept {
  std::unique_ptr<std::shared_ptr<Crew>> handed(new (std::nothrow) std::shared_ptr<Crew>(crew));
  const auto run = [](void* given) -> void* {
    serve(std::move(*std::unique_ptr<std::shared_ptr<Crew>>(static_cast<std::shared_ptr<Crew>*>(given))));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1) {
    CPU_CLR(sched_getcpu(), &cores);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  }
  pthread_t thread;
  const bool started = handed && pthread_create(&thread, &attributes, run, handed.get()) == 0;
  pthread_attr_destroy(&attributes);
  return started && handed.release();
}

#else

bool start_thread(const std::shared_ptr<Crew>& crew) noexcept try {
  std::thread(serve, crew).detach();
  return true;
} catch (const std::exception&) {
  return false;
}

#endif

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
  const auto crew = std::make_shared<Crew>(work);
  for (Seat& seat : seats) count -= count > 1 && seat.offer(crew);
  while (count > 1 && start_thread(crew)) --count;
  crew->lead();
}

}  // namespace piecework
