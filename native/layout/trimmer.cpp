#include "layout/trimmer.hpp"

#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "text/byte_spelling.hpp"

namespace piecework {

std::span<const Spelling> spellings_within(const Rows& rows, std::size_t begin, std::size_t end) noexcept {
  const auto from = [&](std::size_t token) {
    return std::ranges::lower_bound(rows.spellings, token, {}, &Spelling::token);
  };
  return {from(begin), from(end)};
}

Trimmer::Trimmer(const std::vector<std::string>& tokens, const std::vector<Id>& spelled,
                 std::string_view spaces, std::vector<bool> passes, bool spares_inserted)
    : passes_(std::move(passes)), spares_inserted_(spares_inserted) {
  utf8::for_each(spaces, [&](char32_t code) { spaces_ += code; });
  for (const std::string& token : tokens) margins_.push_back(measure(token));
  for (const Id id : spelled) margins_.at(id).spelled = true;
}

Trimmer::Margins Trimmer::measure(std::string_view token) const noexcept {
  Margins margins;
  bool at_start = true;
  utf8::for_each(token, [&](char32_t code) {
    const bool is_space = spaces_.find(code) != std::u32string::npos;
    at_start &= is_space;
    margins.before += at_start;
    margins.after = is_space ? margins.after + 1 : 0;
  });
  if (const auto bytes = spelled_bytes(token)) margins.length = utf8::count_chars(*bytes);
  return margins;
}

Trimmer::Margins Trimmer::margins_of(Id id) const noexcept {
  return static_cast<std::size_t>(id) < margins_.size() ? margins_[id] : Margins{};
}

bool Trimmer::needs_spellings(const Rows& rows) const noexcept {
  return std::ranges::any_of(rows.ids, [&](Id id) { return margins_of(id).spelled; });
}

Span Trimmer::trimmed(const Rows& rows, std::size_t token, bool leads) const noexcept {
  Margins margins = margins_of(rows.ids[token]);
  if (margins.spelled) {
    for (const Spelling& spelling : spellings_within(rows, token, token + 1))
      margins = measure(spelling.text);
  }
  Span span = rows.spans[token];
  // A span has no character for a space that was inserted.
  if (spares_inserted_ && margins.before == 1 && span.end - span.begin < margins.length) margins.before = 0;
  for (const bool spares_prefix : passes_) {
    const bool spared = spares_prefix && margins.before == 1 && (leads || span.begin == 0);
    if (!spared) span.begin = std::min(span.begin + margins.before, span.end);
    if (span.end >= margins.after) span.end = std::max(span.end - margins.after, span.begin);
  }
  return span;
}

void Trimmer::trim(Rows& rows, std::size_t markers) const {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t first = rows.bounds[row] + markers, end = rows.bounds[row + 1];
    for (std::size_t token = first; token < end; ++token) {
      rows.spans[token] = trimmed(rows, token, token == first);
      if (token % (1 << 16) == 0) poll_interrupt();
    }
  }
}

}  // namespace piecework
