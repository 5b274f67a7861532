// What the three BPE models share.
#pragma once

#include "model/byte_seams.hpp"
#include "model/merging.hpp"
#include "pipeline/stage.hpp"

namespace piecework {

// Turns merges of strings into merges of ids, many at a time. It refuses one whose token `vocab` lacks.
class MergeResolver {
 public:
  // The right token loses `continuing_prefix` in the result.
  MergeResolver(const StringTable& vocab, std::string_view continuing_prefix)
      : vocab_(vocab), skipped_(continuing_prefix.size()) {}

  void add(std::string_view left, std::string_view right);
  Buffer<Merge> finish() &&;

 private:
  void resolve_waiting();

  const StringTable& vocab_;
  std::size_t skipped_;
  Buffer<char> text_;  // of the merges that wait: the left token, the right one and the result of each
  Buffer<std::size_t> ends_;
  Buffer<Merge> merges_;
};

// `encode_words` for a model with `spell(word, room)`, which gives at most a symbol a byte, and with
// `finish(symbols, word)`, which emits the merged ones.
template <class Spell, class Finish>
void merge_each(const MergeTable& merges, std::span<const std::string_view> words, Job& job,
                std::uint32_t* ends, Spell&& spell, Finish&& finish) {
  const std::size_t earlier = job.tokens->ids.size();
  while (!words.empty()) {
    const auto some = words.first(std::min(words.size(), kMostTogether));
    words = words.subspan(some.size());
    std::size_t size = 0;
    for (const std::string_view word : some) size += word.size();
    Scratch<Symbol, 2048> room(size);
    std::span<Symbol> symbols[kMostTogether];
    for (std::size_t i = 0, at = 0; i < some.size(); at += some[i++].size()) {
      symbols[i] = spell(some[i], &room[at]);
    }
    merge_together(merges, {symbols, some.size()});
    for (std::size_t i = 0; i < some.size(); ++i) {
      finish(symbols[i], some[i]);
      *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - earlier);
    }
  }
}

class Bpe : public Model {
 public:
  // Null if cutting at seams would change this model's tokens.
  virtual const Seams* seams() const noexcept { return &seams_; }
  virtual const ByteSeams* byte_seams() const noexcept { return nullptr; }

 protected:
  explicit Bpe(Tables tables) : tables_(std::move(tables)), merges_(tables_), seams_(tables_) {}

  static void emit(std::span<const Symbol> symbols, std::string_view word, Job& job) {
    if (!job.has_spans()) {
      Buffer<Id>& ids = job.tokens->ids;
      return ids.set_end(std::ranges::transform(symbols, ids.room(symbols.size()), &Symbol::id).out);
    }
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
