// Remembers what the later stages make of each word. That is exact if they depend on nothing but the word.
// Spellings are not kept, so a chain with this stage does not serve `Detail::kSpellings`.
#pragma once

#include "pipeline/stage.hpp"

namespace piecework {

// It leaves all but the commonest words in the job's `Backlog`.
class Caching final : public Link {
 public:
  explicit Caching(StagePtr next) : Link(std::move(next)) {}

  void encode(std::string_view word, Job& job) const override;
  void encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const override;

  void clear_backlog(Job& job) const;
};

// Completes the job's tokens. Whoever reads or counts them in front of a cache calls this first.
inline void catch_up(Job& job) {
  if (job.backlog.stage) job.backlog.stage->clear_backlog(job);
}

}  // namespace piecework
