#include "model/seams.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <optional>
#include <set>

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {
namespace {

using Chars = std::bitset<0x10000>;

std::string_view last_char_of(std::string_view bytes) {
  std::size_t start = bytes.size() - 1;
  while (start > 0 && utf8::is_continuation(bytes[start])) --start;
  return bytes.substr(start);
}

std::string_view first_char_of(std::string_view bytes) {
  return bytes.substr(0, std::max(1, std::countl_one(byte_at(bytes.data()))));
}

bool is_whole(std::string_view bytes) { return utf8::is_valid(bytes); }

// Adds the characters below U+10000 that end with `part`, or with `at_start` that start with it.
void add_fitting(std::string_view part, bool at_start, Chars& chars) {
  if (is_whole(part)) {
    if (part.size() < 4) chars.set(utf8::decode(part.data()).code);
    return;
  }
  std::uint32_t bits = at_start ? byte_at(part.data()) & 0x1F : 0;
  for (const char byte : part.substr(at_start)) bits = bits << 6 | (byte & 0x3F);
  const int size = at_start ? std::countl_one(byte_at(part.data())) : 3;
  const int missing = 6 * (size - static_cast<int>(part.size()));
  if (size > 3 || missing <= 0) return;
  const std::uint32_t step = at_start ? 1 : 1 << 6 * part.size(), first = at_start ? bits << missing : bits;
  const std::uint32_t end = at_start ? first + (1 << missing) : 0x10000;
  for (std::uint32_t code = first; code < end; code += step) {
    if (code >= 0x80 && code < 0x10000) chars.set(code);
  }
}

struct Group {
  Chars left, right;

  std::size_t pairs() const { return left.count() * right.count(); }
  Group operator|(const Group& other) const { return {left | other.left, right | other.right}; }
};

// Merges that share their right side make an exact group. Each joins the group that it widens least.
std::vector<Group> group(const std::map<std::string_view, std::set<std::string_view>>& lefts_of_right) {
  std::vector<Group> groups(16);
  for (const auto& [right, lefts] : lefts_of_right) {
    poll_interrupt();
    Group exact;
    add_fitting(right, true, exact.right);
    for (const std::string_view left : lefts) add_fitting(left, false, exact.left);
    if (exact.pairs() == 0) continue;
    std::vector<std::size_t> growth;
    for (const Group& other : groups) growth.push_back((other | exact).pairs() - other.pairs());
    Group& best = groups[std::ranges::min_element(growth) - growth.begin()];
    best = best | exact;
  }
  return groups;
}

}  // namespace

void Seams::build(std::span<const Sides> merges, simd::ByteSet leads, TableWriter& writer) {
  std::vector<std::uint64_t> whole_pairs((1 << kFilterBits) / 64);
  std::map<std::string_view, std::set<std::string_view>> partial_pairs;
  for (const Sides& sides : merges) {
    if (sides.left.empty() || sides.right.empty() || utf8::is_continuation(sides.right[0])) continue;
    const std::string_view left = last_char_of(sides.left), right = first_char_of(sides.right);
    if (is_whole(left) && is_whole(right)) {
      const std::size_t bit = filter_bit(utf8::decode(left.data()).code, utf8::decode(right.data()).code);
      whole_pairs[bit / 64] |= std::uint64_t{1} << bit % 64;
    } else if (is_whole(left) || utf8::is_continuation(left[0])) {  // else no valid text has this pair
      partial_pairs[right].insert(left);
    }
  }
  std::vector<Groups> partial_groups(0x10000);
  std::uint16_t bit = 1;
  for (const Group& members : group(partial_pairs)) {
    for (std::size_t code = 0; code < partial_groups.size(); ++code) {
      if (members.left[code]) partial_groups[code].as_left |= bit;
      if (members.right[code]) partial_groups[code].as_right |= bit;
    }
    bit <<= 1;
  }
  writer.array(whole_pairs);
  writer.array(partial_groups);
  writer.value(leads);
}

void Seams::mark(std::string_view text, Bitmap& cuts) const {
  std::uint64_t carried = 0;
  for (std::size_t start = 0; start < text.size(); start += 64) {
    poll_interrupt_at(start);
    const char* const block = &text[start];
    const std::uint64_t leads = simd::within(simd::active.match(leads_, block), text.size() - start);
    const std::uint64_t after_three_bytes = leads << 3 | std::exchange(carried, leads >> 61);
    const std::uint64_t open = leads & ~cuts.words()[start / 64] & ~std::uint64_t{start == 0};
    std::uint64_t seams = 0;
    for (std::uint64_t bits = open & after_three_bytes; bits; bits &= bits - 1) {
      const int at = std::countr_zero(bits);
      seams |= std::uint64_t{is_seam(utf8::decode_three(block + at - 3), utf8::decode_three(block + at))}
               << at;
    }
    for (std::uint64_t bits = open & ~after_three_bytes; bits; bits &= bits - 1) {
      const int at = std::countr_zero(bits);
      const char32_t left = utf8::decode_before(block + at).code;
      seams |= std::uint64_t{left <= 0xFFFF && is_seam(left, utf8::decode_three(block + at))} << at;
    }
    cuts.words()[start / 64] |= seams;
  }
}

}  // namespace piecework
