// One token a word.
#pragma once

#include "model/unknown.hpp"
#include "pipeline/stage.hpp"

namespace piecework {

class WordLevel final : public Model {
 public:
  // With `spells_unknown`, an unknown word shows as it was written.
  WordLevel(std::shared_ptr<const StringTable> vocab, Id unknown, bool spells_unknown)
      : vocab_(std::move(vocab)), unknown_(unknown), spells_unknown_(spells_unknown) {}

 protected:
  void encode_word(std::string_view word, Job& job) const override {
    const Id id = vocab_->find(word);
    job.emit(id != kNoId ? id : require_unknown(unknown_, word), word);
    if (id == kNoId && spells_unknown_) job.spell(word);
  }

 private:
  std::shared_ptr<const StringTable> vocab_;
  Id unknown_;
  bool spells_unknown_;
};

}  // namespace piecework
