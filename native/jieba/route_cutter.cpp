#include "jieba/route_cutter.hpp"

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework::jieba {
namespace {

struct Scratch : Route {
  Buffer<std::uint32_t> offsets;  // of each character, in bytes
};

// Returns the number of characters.
std::size_t read_codes(const Dialect& dialect, std::string_view text, Code* codes, std::uint32_t* offsets) {
  const Code* const first_plane = dialect.codes_of_first_plane();
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); poll_interrupt_at(++count)) {
    offsets[count] = static_cast<std::uint32_t>(at);
    const char* const bytes = text.data() + at;
    const std::size_t lead = byte_at(bytes);
    if (lead - 0xE0 < 0x10) [[likely]] {
      // The marker bits are known, so one subtraction removes them all.
      codes[count] = first_plane[(lead * 64 + byte_at(bytes + 1)) * 64 + byte_at(bytes + 2) - 0xE2080];
      at += 3;
    } else {
      const utf8::Char character = utf8::decode(bytes);
      codes[count] = dialect.code_of(character.code);
      at += character.size;
    }
  }
  return count;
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
  for (std::size_t begin = 0, end; begin < text.size(); begin = end) {
    if (begin) poll_interrupt();
    end = end_of_stretch(text, begin);
    const std::size_t size = end - begin;
    if (size > UINT32_MAX) throw Error(Error::kLimit, "A run of text without a break must be under 4 GB.");
    route.offsets.resize(size);
    std::uint32_t* const offsets = route.offsets.data();
    const std::size_t count = read_codes(*dialect_, text.substr(begin, size), route.room_for(size), offsets);
    route.find({dialect_->dictionary(), log_total_}, count);
    // Marks gather in a register, as a store for each word would hold up the loads that find the next.
    std::size_t from = begin;
    std::uint64_t marks = 0;
    route.follow([&](std::size_t at) {
      const std::size_t byte = begin + offsets[at];
      if (byte - from >= 64) [[unlikely]] {
        cuts.set_from(std::exchange(from, byte), std::exchange(marks, 0));
        poll_interrupt_at(byte / 64 * 64);
      }
      marks |= std::uint64_t{1} << (byte - from);
    });
    cuts.set_from(from, marks);
  }
}

}  // namespace piecework::jieba
