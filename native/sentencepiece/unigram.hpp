// SentencePiece's Unigram: Viterbi's search, with sums in single precision that run on through a whole text.
//
// Rounding decides near ties, so a word's pieces may depend on the sum before it. `FloatUnigram` does just
// that, and is the plain twin. For the word cache, `Drafting` searches each word alone and keeps the result
// only if no rounding could change it. `Settling` then adds up the drafts, and searches the other words.
//
// The sum is set back to 0 wherever it passes 100,000. Below 2^17 an addition is off by at most 2^-8, and a
// path has at most a piece a character. So a choice after n characters stands if it wins by over n * 2^-7.
#pragma once

#include "model/piece_finder.hpp"
#include "model/seams.hpp"
#include "pipeline/stage.hpp"
#include "sentencepiece/pieces.hpp"

namespace piecework::sentencepiece {

class FloatUnigram final : public Model {
 public:
  static void build(const std::vector<Piece>& pieces, float unknown_score, TableWriter& writer);

  FloatUnigram(Tables tables, Fallback fallback);

  // No piece spans one of these.
  const Seams& seams() const noexcept { return seams_; }

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  friend class Drafting;
  friend class Settling;

  // A draft is a piece's id, or `unknown_ + size` for an unknown character. Above those, `doubt_ + size`
  // stands for a whole word that must be searched in its place.
  struct Step {
    float score;
    std::uint32_t size;
  };

  void emit(std::uint32_t draft, std::string_view text, Job& job) const;

  TableReader tables_;
  CharTrie pieces_;
  Seams seams_;
  std::span<const Step> steps_;  // by draft
  float largest_score_;          // by magnitude
  std::uint32_t doubt_, unknown_;
  Fallback fallback_;
};

// Emits drafts, not tokens.
class Drafting final : public Model {
 public:
  explicit Drafting(std::shared_ptr<const FloatUnigram> model) : model_(std::move(model)) {}

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  struct Path;

  void search(Lattice<Path>& lattice) const;
  void emit_path(const Path* best, std::uint32_t first, std::uint32_t last, std::string_view word,
                 Job& job) const;

  std::shared_ptr<const FloatUnigram> model_;
};

// Turns the drafts of the later stages into tokens.
class Settling final : public Link {
 public:
  Settling(std::shared_ptr<const FloatUnigram> model, StagePtr next)
      : Link(std::move(next)), model_(std::move(model)) {}

  void encode(std::string_view word, Job& job) const override;
  void encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const override;

 private:
  bool stays_in_range(std::size_t size, const Job& job) const noexcept;
  const Id* settle(const Id* draft, std::string_view text, Job& job) const;
  const Id* skip(const Id* draft, std::size_t size) const noexcept;

  std::shared_ptr<const FloatUnigram> model_;
};

}  // namespace piecework::sentencepiece
