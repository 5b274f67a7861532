#include "model/byte_seams.hpp"

#include "base/parallel.hpp"

namespace piecework {

void ByteSeams::build(std::span<const Seams::Sides> merges, TableWriter& writer) {
  std::vector<std::uint8_t> is_seam(1 << 16, true);
  std::fill(&is_seam[0x8000], &is_seam[0xC000], false);  // inside a character
  Restarts restarts{.before_space = true, .before_chinese_stop = true, .inside_words = true};
  for (const auto& [left, right] : merges) {
    if (left.empty() || right.empty()) continue;
    is_seam[byte_at(&left.back()) | byte_at(&right.front()) << 8] = false;
    restarts.rule_out_between(left, right);
  }
  writer.array(is_seam);
  writer.value(restarts);
}

void ByteSeams::mark(std::string_view text, Bitmap& cuts) const {
  const std::uint8_t* const is_seam = is_seam_.data();
  for (std::size_t start = 0; start < text.size(); poll_interrupt_at(start += 64)) {
    std::uint64_t seams = 0;
    for (int eighth = 0; eighth < 64; eighth += 8) {
      const char* const before = text.data() + start + eighth - 1;
      std::uint64_t bits = 0;
      for (int i = 7; i >= 0; --i) bits = 2 * bits + is_seam[load<std::uint16_t>(before + i)];
      seams |= bits << eighth;
    }
    cuts.words()[start / 64] |= simd::within(seams, text.size() - start);
  }
}

}  // namespace piecework
