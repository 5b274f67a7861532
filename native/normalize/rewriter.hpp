// Builds a changed copy of a text from left to right, and remembers where each changed byte came from.
//
// Most text needs no change, and is then never copied. Only changes are recorded: between them the copy is
// the source, shifted.
#pragma once

#include "text/source.hpp"
#include "text/span.hpp"

namespace piecework {

class Rewriter {
 public:
  // A character of the result, and how many characters of the source it uses up. It comes from the first of
  // those or, if there is none, from the one before. That is how tokenizers keeps its offsets.
  struct Step {
    char32_t code;
    int uses;
  };

  // Origins are recorded only if `aligned`. A result of more than `most` bytes is an error.
  void start(std::string_view source, bool aligned, std::size_t most);
  std::string_view source() const noexcept { return source_; }
  bool aligned() const noexcept { return aligned_; }

  // Leaves out the source from `begin` to `end`. Calls come in the order of the text.
  void erase(std::size_t begin, std::size_t end);
  // Adds bytes in the place of the last `erase`.
  void write(std::string_view bytes, Span origin);
  void write(char32_t code, Span origin);

  // Replaces one character, or with `begin == end` inserts.
  void replace(std::size_t begin, std::size_t end, std::string_view bytes);
  // With `covering`, a character comes from all those that it uses up.
  void replace(std::size_t begin, std::size_t end, std::span<const Step> steps, bool covering);

  // Takes the rest of the source as it is, and then all `byte`s off the end of the result. Only `write` may
  // follow.
  void trim_end(char byte);

  // The source's character that ends at `end`; empty at the start of the text.
  Span char_before(std::size_t end) const noexcept;

  // For a shortcut that cannot take this text. Its result then means nothing.
  void give_up() noexcept { has_given_up_ = true; }
  bool has_given_up() const noexcept { return has_given_up_; }

  std::string_view finish();

  // After `finish`: turns a span of the result into one of the source. Quickest in the order of the text.
  Span origin_of(Span span) noexcept;
  bool shifts_places() const noexcept { return !edits_.empty(); }

 private:
  // The result's bytes in `made` come from `origin`. The source then goes on from `resume`.
  struct Edit {
    Span made, origin;
    std::uint32_t resume;
  };

  void copy_up_to(std::size_t end);
  Span origin_of_byte(std::uint32_t at) noexcept;

  std::string_view source_;
  bool aligned_ = false, changed_ = false, has_given_up_ = false;
  std::size_t most_ = 0, copied_ = 0;
  TextBuffer result_;
  Buffer<Edit> edits_;
  std::size_t passed_ = 0;  // edits that start at or before the byte last asked about
};

class Normalizer {
 public:
  virtual ~Normalizer() = default;

  // The source is padded and not empty.
  virtual void rewrite(Rewriter& text) const = 0;
};

}  // namespace piecework
