// Writes the columns of a batch, a row at a time.
#include <numeric>

#include "layout/layout.hpp"

namespace piecework {
namespace {

// For `count` positions that come from no text: markers, which are attended to, or padding.
std::int64_t* fill_added(Column column, Id id, Id type_id, bool attended, std::size_t count,
                         std::int64_t* to) noexcept {
  switch (column) {
    case Column::kIds:
      return std::fill_n(to, count, id);
    case Column::kTypeIds:
      return std::fill_n(to, count, type_id);
    case Column::kAttention:
      return std::fill_n(to, count, attended);
    case Column::kSpecial:
      return std::fill_n(to, count, 1);
    case Column::kPositions:
      return std::fill_n(to, count, 0);
    case Column::kOffsets:
      return std::fill_n(to, 2 * count, 0);
    default:
      return std::fill_n(to, count, -1);
  }
}

}  // namespace

bool Batch::has(Column column) const noexcept {
  if (column == Column::kWords) return detail_ >= Detail::kWords;
  return column != Column::kOffsets || detail_ != Detail::kIds;
}

std::size_t Batch::padding_before(const Row& row) const noexcept {
  return layout_->padding && layout_->padding->on_left ? width(row) - row.length : 0;
}

void Batch::fill(Column column, const Row& row, std::int64_t* to) const noexcept {
  const auto pad = [&](std::size_t count) {
    if (count) to = fill_added(column, layout_->padding->id, layout_->padding->type_id, false, count, to);
  };
  const std::size_t before = padding_before(row);
  pad(before);
  if (column == Column::kPositions) {
    std::iota(to, to + row.length, 0);
    to += row.length;
  } else {
    for (const Part& part : layout_->parts(row.is_pair)) {
      to = part.sequence == Part::kMarker ? fill_added(column, part.id, part.type_id, true, 1, to)
                                          : fill_text(column, row, part, to);
    }
  }
  pad(width(row) - row.length - before);
}

std::int64_t* Batch::fill_text(Column column, const Row& row, const Part& part,
                               std::int64_t* to) const noexcept {
  const TokenRange text = row.texts[part.sequence];
  switch (column) {
    case Column::kIds:
      return std::copy_n(tokens_.ids.data() + text.begin, text.size(), to);
    case Column::kWords:
      return std::copy_n(tokens_.words.data() + text.begin, text.size(), to);
    case Column::kTypeIds:
      return std::fill_n(to, text.size(), row.is_later[part.sequence] ? part.later_type_id : part.type_id);
    case Column::kSequences:
      return std::fill_n(to, text.size(), part.sequence);
    case Column::kOffsets:
      for (std::size_t token = text.begin; token < text.end; ++token) {
        const Span span =
            trimmer_ ? trimmer_->trimmed(tokens_, token, token == text.begin) : tokens_.spans[token];
        *to++ = span.begin;
        *to++ = span.end;
      }
      return to;
    default:
      return std::fill_n(to, text.size(), column == Column::kAttention);
  }
}

std::vector<Spelling> Batch::spellings(const Row& row) const {
  std::vector<Spelling> found;
  std::size_t position = padding_before(row);
  for (const Part& part : layout_->parts(row.is_pair)) {
    if (part.sequence == Part::kMarker) {
      ++position;
      continue;
    }
    const TokenRange text = row.texts[part.sequence];
    for (const Spelling& spelling : spellings_within(tokens_, text.begin, text.end)) {
      found.push_back({position + spelling.token - text.begin, spelling.text});
    }
    position += text.size();
  }
  return found;
}

}  // namespace piecework
