// Takes a token's outer spaces out of its span, as the byte-level post-processors of tokenizers do.
#pragma once

#include <string>
#include <vector>

#include "pipeline/rows.hpp"

namespace piecework {

class Trimmer {
 public:
  // `tokens` holds each id's string, and `spelled` the ids whose string may be another in a text.
  // `passes` has an entry for each trimming: whether it spares the one space in front of a text.
  // With `spares_inserted`, a space that the pre-tokenizer put after an added token costs no character.
  Trimmer(const std::vector<std::string>& tokens, const std::vector<Id>& spelled, std::string_view spaces,
          std::vector<bool> passes, bool spares_inserted);

  // Whether these rows can be trimmed only if they were made with `Detail::kSpellings`.
  bool needs_spellings(const Rows& rows) const noexcept;

  // `leads` says that the token is the first of its text in a row.
  Span trimmed(const Rows& rows, std::size_t token, bool leads) const noexcept;

  // Trims in place. The text of each row follows `markers` tokens of the template.
  void trim(Rows& rows, std::size_t markers) const;

 private:
  struct Margins {
    std::uint32_t before = 0, after = 0, length = 0;  // in characters
    bool spelled = false;
  };

  Margins measure(std::string_view token) const noexcept;
  Margins margins_of(Id id) const noexcept;

  std::u32string spaces_;
  std::vector<bool> passes_;
  bool spares_inserted_;
  std::vector<Margins> margins_;
};

// The spellings of the tokens from `begin` to `end`.
std::span<const Spelling> spellings_within(const Rows& rows, std::size_t begin, std::size_t end) noexcept;

}  // namespace piecework
