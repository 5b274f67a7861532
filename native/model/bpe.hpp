// What the three BPE models share.
#pragma once

#include "model/merging.hpp"
#include "model/seams.hpp"
#include "pipeline/stage.hpp"

namespace piecework {

using MergeList = std::vector<std::pair<std::string, std::string>>;

// Looks up the tokens of each merge. The right one loses `continuing_prefix` in the result.
std::vector<Merge> resolve(const MergeList& merges, const StringTable& vocab,
                           std::string_view continuing_prefix);

class Bpe : public Model {
 public:
  // Null if cutting at seams would change this model's tokens.
  virtual const Seams* seams() const noexcept { return &seams_; }

 protected:
  explicit Bpe(Tables tables) : tables_(std::move(tables)), merges_(tables_), seams_(tables_) {}

  static void emit(std::span<const Symbol> symbols, std::string_view word, Job& job) {
    std::size_t begin = 0;
    for (const Symbol symbol : symbols) {
      const std::size_t end = std::min<std::size_t>(symbol.end, word.size());
      job.emit(symbol.id, {word.data() + begin, end - begin});
      begin = end;
    }
  }

  TableReader tables_;
  MergeTable merges_;
  Seams seams_;
};

}  // namespace piecework
