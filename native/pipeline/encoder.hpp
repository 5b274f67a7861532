// Runs a chain of stages over texts. It is immutable, so any number of threads may share one.
#pragma once

#include <limits>
#include <memory>

#include "pipeline/rows.hpp"
#include "text/source.hpp"

namespace piecework {

struct EncodeOptions {
  Detail detail = Detail::kIds;
  std::size_t threads = 1;  // at most; small jobs use fewer

  // Encoding of a text may stop once it has this many tokens. The row is then an exact start of the whole
  // (or with `from_end` an exact end, for kIds and kSpans) of at least this length. A shorter row is whole.
  std::size_t enough = std::numeric_limits<std::size_t>::max();
  bool from_end = false;

  // Ids put around each row, with empty spans and word -1.
  std::span<const Id> before, after;
};

class Encoder {
 public:
  Rows encode(std::span<const Source> texts, const EncodeOptions& options) const;
};

}  // namespace piecework
