// The stages that run normalisers, cutters and matchers.
#pragma once

#include "model/string_table.hpp"
#include "pipeline/cutter.hpp"
#include "pipeline/stage.hpp"
#include "split/matchers.hpp"

namespace piecework {

// Hands on the normalised text, then moves the spans of its tokens back to the text as it came.
class Rewriting final : public Link {
 public:
  // Which texts are rewritten: all, just one that stems from the very first character, or all but one that
  // goes on from the slice before. In the order of `Scope` in engine/steps.py.
  enum Scope : std::uint8_t { kAll, kOpening, kStarts };

  // `otherwise` takes the texts that the normaliser gives up on, if it ever does.
  Rewriting(std::shared_ptr<const Normalizer> normalizer, Scope scope, StagePtr next,
            StagePtr otherwise = {});
  void encode(std::string_view text, Job& job) const override;
  void encode_many(std::span<const std::string_view> texts, Job& job, std::uint32_t* ends) const override;

 private:
  std::string_view rewrite(std::string_view text, bool aligned, Job& job) const;

  std::shared_ptr<const Normalizer> normalizer_;
  Scope scope_;
  StagePtr otherwise_;
};

// Cuts wherever any of the cutters does. `seams` cut inside words, where only the model starts afresh.
class Cutting final : public Link {
 public:
  using Cutters = std::vector<std::shared_ptr<const Cutter>>;

  Cutting(Cutters cutters, Cutters seams, StagePtr next)
      : Link(std::move(next)), cutters_(std::move(cutters)), seams_(std::move(seams)) {}
  void encode(std::string_view text, Job& job) const override;
  void encode_many(std::span<const std::string_view> texts, Job& job, std::uint32_t* ends) const override;

 private:
  Bitmap& cuts_in(std::string_view text, Job& job) const;

  void mark_words(std::string_view text, std::size_t first, Job& job) const;
  bool marks_words(const Job& job) const noexcept { return job.detail >= Detail::kWords && !seams_.empty(); }

  Cutters cutters_, seams_;
};

// Splits at delimiters: the matches or, with `invert`, what lies between them.
class Splitting final : public Link {
 public:
  // In the order of `Behavior` in recipe/pre_tokenizers.py.
  enum Behavior : std::uint8_t { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

  Splitting(std::shared_ptr<const Matcher> matcher, Behavior behavior, bool invert, StagePtr next)
      : Link(std::move(next)), matcher_(std::move(matcher)), behavior_(behavior), invert_(invert) {}
  void encode(std::string_view text, Job& job) const override;
  void encode_many(std::span<const std::string_view> texts, Job& job, std::uint32_t* ends) const override;

 private:
  template <class Visit>
  void for_each_word(std::string_view text, Visit&& visit) const;
  bool joins(bool delimiter_before, bool delimiter_after) const noexcept;

  std::shared_ptr<const Matcher> matcher_;
  Behavior behavior_;
  bool invert_;
};

// Hands a listed word to `shortcut`, a later stage, and any other to the next.
class KeepingWords final : public Link {
 public:
  KeepingWords(std::shared_ptr<const StringTable> words, StagePtr shortcut, StagePtr next)
      : Link(std::move(next)), words_(std::move(words)), shortcut_(std::move(shortcut)) {}

  void encode(std::string_view word, Job& job) const override {
    (words_->find(word) == kNoId ? next_ : shortcut_)->encode(word, job);
  }
  void encode_many(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 private:
  std::shared_ptr<const StringTable> words_;
  StagePtr shortcut_;
};

// Stands in for the model, to show the words that it would get.
class ShowingWords final : public Model {
 protected:
  void encode_word(std::string_view word, Job& job) const override {
    if (job.on_word) return (*job.on_word)(word);
    job.emit(0, word);
    job.spell(word);
  }
};

}  // namespace piecework
