// Runs a chain of stages over texts. It is immutable, so any number of threads may share one.
#pragma once

#include <limits>
#include <memory>

#include "pipeline/restarts.hpp"
#include "pipeline/worker.hpp"

namespace piecework {

struct EncodeOptions {
  Detail detail = Detail::kIds;
  std::size_t threads = 1;  // at most; small jobs use fewer

  // Encoding of a text may stop once it has this many tokens. The row is then an exact start of the whole
  // (or with `from_end` an exact end, for kIds and kSpans) of at least this length. A shorter row is whole.
  std::size_t enough = std::numeric_limits<std::size_t>::max();
  bool from_end = false;

  // Ids put around each row, with empty spans and word -1.
  std::span<const Id> before = {}, after = {};
};

class Encoder {
 public:
  // Both chains give the same tokens. `plain` takes no short cut, and so can keep spellings.
  Encoder(StagePtr fast, StagePtr plain, Restarts restarts)
      : fast_(std::move(fast)), plain_(std::move(plain)), restarts_(restarts) {}

  Rows encode(std::span<const Source> texts, const EncodeOptions& options) const;

  // Returns `use(ids)` for the ids of one text. For a short text this allocates nothing.
  template <class Use>
  auto with_ids(Source text, const EncodeOptions& options, Use&& use) const {
    if (text.length > kTaskLength) return use(encode({&text, 1}, options).ids);
    const WorkerPool::Lease worker(workers_);
    Buffer<Id>& ids = worker->scratch.ids;
    ids.clear();
    ids.append(options.before);
    worker->encode(*fast_, text, true, Detail::kIds, worker->scratch);
    ids.append(options.after);
    return use(ids);
  }

  // For a chain that ends in `ShowingWords`.
  void for_each_word(Source text, const std::function<void(std::string_view)>& visit) const;

 private:
  friend class BatchRun;

  // Small enough for the processor's own cache, and large enough that handing it out costs nothing.
  static constexpr std::size_t kTaskLength = 1 << 15;

  Restarts restarts_for(Detail detail) const noexcept;

  StagePtr fast_, plain_;
  Restarts restarts_;
  mutable WorkerPool workers_;
};

}  // namespace piecework
