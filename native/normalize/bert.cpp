#include "normalize/bert.hpp"

namespace piecework {

BertFolding::BertFolding(const CharSet& removed, const CharSet& spaces, const CharSet& padded,
                         std::shared_ptr<const NormalForm> nfd, const CharSet& accents,
                         std::shared_ptr<const CharMap> lowercase)
    : removed_(removed),
      spaces_(spaces),
      padded_(padded),
      accents_(accents),
      nfd_(std::move(nfd)),
      lowercase_(std::move(lowercase)),
      suspects_(removed | spaces.without(' ') | padded | accents) {
  if (nfd_) suspects_ = suspects_ | nfd_->suspects();
  if (lowercase_) suspects_ = suspects_ | lowercase_->keys();
}

void BertFolding::rewrite(Rewriter& text) const {
  std::string bytes;
  suspects_.for_each_in(text.source(), [&](std::size_t at, utf8::Char found) {
    bytes.clear();
    if (!fold(found.code, bytes)) return text.give_up();
    const Span place = Span::of(at, at + found.size);
    if (bytes.size() == 1) return text.replace(place.begin, place.end, bytes);
    text.erase(place.begin, place.end);
    if (!bytes.empty()) text.write(bytes, place);
  });
}

// Appends what a character becomes. False if that has a mark.
bool BertFolding::fold(char32_t code, std::string& bytes) const {
  if (removed_.contains(code)) return true;
  if (spaces_.contains(code)) code = ' ';
  bool has_mark = false;
  const auto append = [&](char32_t part) {
    if (accents_.contains(part)) return;
    has_mark |= nfd_ && nfd_->is_mark(part);
    const std::u32string_view lower = lowercase_ ? (*lowercase_)[part] : U"";
    if (lower.empty()) utf8::append(bytes, part);
    for (const char32_t each : lower) utf8::append(bytes, each);
  };
  const bool is_padded = padded_.contains(code);
  if (is_padded) bytes += ' ';
  nfd_ ? nfd_->for_each_part(code, append) : append(code);
  if (is_padded) bytes += ' ';
  return !has_mark;
}

}  // namespace piecework
