#include "jieba/route_cutter.hpp"

#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "simd/kernels.hpp"
#include "simd/levels.hpp"

namespace piecework::jieba {
namespace {

struct Scratch : Route {
  Buffer<std::uint8_t> flags;  // for each character, with the top bit set if a word starts there

  std::size_t allocated_bytes() const noexcept { return Route::allocated_bytes() + flags.allocated_bytes(); }
};

// Returns the number of characters. Their places are listed first, so that none waits for the one before.
std::size_t read_codes(const Dialect& dialect, std::string_view text, Code* codes) {
  constexpr simd::ByteSet kLeads = [] {
    simd::ByteSet leads = simd::ByteSet::of(0, 0x7F);
    leads.add(0xC0, 0xFF);
    return leads;
  }();
  const Code* const first_plane = dialect.codes_of_first_plane();
  Code* to = codes;
  for (std::size_t from = 0; from < text.size(); poll_interrupt_at(from += simd::kStretch)) {
    const std::string_view stretch = text.substr(from, simd::kStretch);
    std::uint64_t leads[simd::kStretch / 64];
    std::uint32_t places[simd::kStretch + 16];
    simd::active.match_all(kLeads, stretch, leads);
    const std::size_t count = simd::active.list_bits(leads, (stretch.size() + 63) / 64, 0, places) - places;
    for (std::size_t i = 0; i < count; ++i) places[i] = load<std::uint32_t>(stretch.data() + places[i]);
    // This loop has no branch, so compilers vectorise it.
    std::uint32_t all_bits = 0;
    for (std::uint32_t& bytes : std::span(places, count)) {
      const std::uint32_t lead = bytes & 0xFF, two = (lead & 0x1F) << 6 | (bytes >> 8 & 0x3F);
      const std::uint32_t three = two << 6 | (bytes >> 16 & 0x3F),
                          four = (three & 0x7FFF) << 6 | (bytes >> 24 & 0x3F);
      all_bits |= bytes = lead < 0x80 ? lead : lead < 0xE0 ? two : lead < 0xF0 ? three : four;
    }
    if (all_bits < 0x10000) {
      to = std::transform(places, places + count, to, [=](std::uint32_t code) { return first_plane[code]; });
    } else {
      to = std::transform(places, places + count, to,
                          [&](std::uint32_t code) { return dialect.code_of(code); });
    }
  }
  return to - codes;
}

// Writes a byte for each bit, with that bit at its top.
void spread(std::span<const std::uint64_t> words, std::uint8_t* to) noexcept {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (const std::byte bits : std::as_bytes(words)) {
    store(std::exchange(to, to + 8),
          (std::to_integer<unsigned>(bits) * kOnes & 0x8040201008040201) + 0x7F * kOnes);
  }
}

}  // namespace

// Blocks are independent, so a long text is taken in stretches that stay in the processor's cache.
std::size_t RouteCutter::end_of_stretch(std::string_view text, std::size_t begin) const noexcept {
  constexpr std::size_t kLeastSize = 16 << 10;
  for (std::size_t end = begin + kLeastSize; end < text.size(); poll_interrupt_at(++end)) {
    if (!utf8::is_continuation(text[end]) && dialect_->code_of(utf8::decode(&text[end]).code) == kOutside) {
      return end;
    }
  }
  return text.size();
}

void RouteCutter::mark(std::string_view text, Bitmap& cuts) const {
  Borrowed<Scratch> route;
  route.flags.clear();
  for (std::size_t begin = 0, end; begin < text.size(); begin = end) {
    if (begin) poll_interrupt();
    end = end_of_stretch(text, begin);
    const std::string_view stretch = text.substr(begin, end - begin);
    if (stretch.size() > UINT32_MAX)
      throw Error(Error::kLimit, "A run of text without a break must be under 4 GB.");
    Code* const codes = route.room_for(stretch.size());
    const std::size_t count = simd::at_best_level([&] { return read_codes(*dialect_, stretch, codes); });
    route.find({dialect_->dictionary(), log_total_}, count);
    std::uint8_t* const flags = route.flags.room(count + 2 * kPadding);
    spread(route.word_starts(), flags);
    route.flags.set_end(flags + count);
  }
  if (!text.empty()) simd::active.mark_flagged(route.flags.data(), text, cuts.words().data());
}

}  // namespace piecework::jieba
