// Normalisers that look at one character at a time.
#pragma once

#include <optional>

#include "normalize/rewriter.hpp"
#include "text/literals.hpp"

namespace piecework {

// Replaces each member of a class with one character, or with nothing.
class Substitute final : public Normalizer {
 public:
  Substitute(const CharSet& characters, std::string replacement);
  void rewrite(Rewriter& text) const override;

 private:
  CharSet characters_;
  std::string replacement_;
};

// Replaces each key of a map with its value, except inside the literals of `keep`.
class MapChars final : public Normalizer {
 public:
  MapChars(std::shared_ptr<const CharMap> map, const std::vector<std::string>& keep);
  void rewrite(Rewriter& text) const override;

 private:
  void rewrite_between(std::size_t begin, std::size_t end, Rewriter& text) const;

  std::shared_ptr<const CharMap> map_;
  std::optional<Literals> keep_;
};

// Puts a space on both sides of each member of a class.
class Pad final : public Normalizer {
 public:
  explicit Pad(const CharSet& characters) : characters_(characters) {}
  void rewrite(Rewriter& text) const override;

 private:
  CharSet characters_;
};

// Writes each byte as GPT-2's character for it.
class BytesToUnicode final : public Normalizer {
 public:
  void rewrite(Rewriter& text) const override;
};

// Turns a pair of surrogates into the character that it spells, and any other surrogate into U+FFFD.
class JoinSurrogates final : public Normalizer {
 public:
  void rewrite(Rewriter& text) const override;

 private:
  CharSet surrogates_{{CharRange{0xD800, 0xDFFF}}};
};

}  // namespace piecework
