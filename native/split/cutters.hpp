// Cutters that go by classes of characters, or by their count.
#pragma once

#include "pipeline/cutter.hpp"
#include "text/char_set.hpp"

namespace piecework {

class CutBefore final : public Cutter {
 public:
  explicit CutBefore(const CharSet& characters) : characters_(characters) {}
  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  CharSet characters_;
};

class CutAround final : public Cutter {
 public:
  explicit CutAround(const CharSet& characters) : characters_(characters) {}
  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  CharSet characters_;
};

// Around U+4E00 to U+9FFF, which their first two bytes tell.
class CutAroundHan final : public Cutter {
 public:
  void mark(std::string_view text, Bitmap& cuts) const override {
    simd::active.mark_han(text, cuts.words().data());
  }
};

class CutEvery final : public Cutter {
 public:
  explicit CutEvery(std::size_t length) : length_(length) {}
  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  std::size_t length_;
};

// Cuts where the script changes. A character that has none stays with those before it.
class CutScripts final : public Cutter {
 public:
  explicit CutScripts(std::shared_ptr<const CharMap> scripts) : scripts_(std::move(scripts)) {}
  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  std::shared_ptr<const CharMap> scripts_;
};

}  // namespace piecework
