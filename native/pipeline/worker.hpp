// One thread's means of running a chain, and the pool that keeps them, with their caches, between calls.
#pragma once

#include <atomic>

#include "pipeline/stage.hpp"

namespace piecework {

// How much of a text has been encoded.
struct Progress {
  std::size_t chars = 0;  // counted only with spans
  std::int32_t words = 0;
};

class Worker {
 public:
  // Appends the tokens of a text, or of a slice between restarts, with spans and words counted from its
  // start.
  Progress encode(const Stage& chain, Source text, bool is_opening, Detail detail, Tokens& tokens);

  // Forgets work that an error cut short, and lets go of what an unusually long text needed.
  void reset();

  Job job;
  Rows scratch;

 private:
  std::size_t count_in_chars(std::string_view text, std::span<Span> spans);

  TextBuffer text_;
  Buffer<std::uint32_t> chars_before_;
  Buffer<std::uint8_t> chars_within_;
};

// Takes no lock, so a child forked at any moment finds it usable.
class WorkerPool {
 public:
  class Lease {
   public:
    explicit Lease(WorkerPool& pool);
    Lease(const Lease&) = delete;
    ~Lease();

    Worker* operator->() const noexcept { return worker_.get(); }
    Worker& operator*() const noexcept { return *worker_; }

   private:
    WorkerPool& pool_;
    std::size_t& home_;
    std::unique_ptr<Worker> worker_;
  };

  ~WorkerPool();

 private:
  // A thread comes back to the place that it last used, so threads that run at once share no cache line.
  struct alignas(64) Place : std::atomic<Worker*> {};

  std::array<Place, 256> idle_ = {};
};

}  // namespace piecework
