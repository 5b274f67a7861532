// Seams (seams.hpp) between any two characters, told by the byte on each side alone.
//
// They give words to a model whose pre-tokenizer makes none. In Llama 2 no merge joins a letter to the space
// after it, or anything to a digit or a newline.
#pragma once

#include "model/seams.hpp"
#include "pipeline/restarts.hpp"

namespace piecework {

class ByteSeams final : public Cutter {
 public:
  static void build(std::span<const Seams::Sides> merges, TableWriter& writer);

  explicit ByteSeams(TableReader& reader)
      : is_seam_(reader.array<std::uint8_t>()), restarts_(reader.value<Restarts>()), owner_(reader) {}

  void mark(std::string_view text, Bitmap& cuts) const override;

  // The kinds of restart that are always seams.
  Restarts restarts() const noexcept { return restarts_; }

 private:
  std::span<const std::uint8_t> is_seam_;  // by the two bytes, as they lie in memory
  Restarts restarts_;
  TableReader owner_;
};

}  // namespace piecework
