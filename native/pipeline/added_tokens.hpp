// Cuts added tokens out of a text, and hands on each stretch between them.
#pragma once

#include "pipeline/stage.hpp"
#include "text/literals.hpp"

namespace piecework {

class AddedTokens final : public Link {
 public:
  struct Rule {
    Id id;  // kNoId for a token that stays text. As in tokenizers, it still hides the tokens that it
            // overlaps.
    bool lstrip, rstrip, single_word;
  };

  AddedTokens(const std::vector<std::string>& texts, std::vector<Rule> rules, const CharSet& whitespace,
              const CharSet& word_chars, bool spans_whitespace, StagePtr next)
      : Link(std::move(next)),
        literals_(texts, Literals::kLongest),
        rules_(std::move(rules)),
        whitespace_(whitespace),
        word_chars_(word_chars),
        spans_whitespace_(spans_whitespace) {}

  void encode(std::string_view text, Job& job) const override;

 private:
  bool stands_alone(std::string_view text, std::size_t begin, std::size_t end) const noexcept;

  Literals literals_;
  std::vector<Rule> rules_;
  CharSet whitespace_, word_chars_;
  bool spans_whitespace_;  // whether a token's span includes what it strips
};

}  // namespace piecework
