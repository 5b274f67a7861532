#include "normalize/rewriter.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {

void Rewriter::start(std::string_view source, bool aligned, std::size_t most) {
  source_ = source;
  aligned_ = aligned;
  most_ = most;
  changed_ = has_given_up_ = false;
  copied_ = passed_ = 0;
  edits_.clear();
}

void Rewriter::copy_up_to(std::size_t end) {
  if (!std::exchange(changed_, true)) result_.clear();
  const std::size_t size = end - copied_;
  if (result_.size() + size > most_) {
    throw Error(Error::kLimit, "The normalisers make a text grow to over 64 times its size, or past 2 GiB.");
  }
  char* to = result_.room(size);
  // Both sides are padded, and a copy of fixed size needs no call.
  std::memcpy(to, source_.data() + copied_, kPadding);
  if (size > kPadding) std::memcpy(to, source_.data() + copied_, size);
  result_.set_end(to + size);
  copied_ = end;
}

void Rewriter::erase(std::size_t begin, std::size_t end) {
  copy_up_to(begin);
  copied_ = end;
  if (aligned_) edits_.push_back({Span::of(result_.size(), result_.size()), {}, Span::of(begin, end).end});
}

void Rewriter::write(std::string_view bytes, Span origin) {
  const std::size_t begin = result_.size();
  result_.append(bytes);
  if (aligned_) edits_.push_back({Span::of(begin, result_.size()), origin, edits_.back().resume});
}

void Rewriter::write(char32_t code, Span origin) {
  char bytes[4];
  write({bytes, utf8::encode(code, bytes)}, origin);
}

void Rewriter::replace(std::size_t begin, std::size_t end, std::string_view bytes) {
  if (bytes.size() == end - begin) {  // No place moves, so there is nothing to record.
    copy_up_to(end);
    std::copy(bytes.begin(), bytes.end(), result_.room(0) - bytes.size());
    return;
  }
  erase(begin, end);
  write(bytes, Span::of(begin, end));
}

void Rewriter::replace(std::size_t begin, std::size_t end, std::span<const Step> steps, bool covering) {
  erase(begin, end);
  std::size_t at = begin, written = 0;
  for (const auto [code, uses] : steps) {
    poll_interrupt_at(++written);
    Span origin = uses > 0 && at < end ? Span::of(at, at) : char_before(at);
    for (int used = 0; used < uses && at < end; ++used) {
      at += utf8::decode(source_.data() + at).size;
      if (used == 0 || covering) origin.end = static_cast<std::uint32_t>(at);
    }
    write(code, origin);
  }
}

void Rewriter::trim_end(char byte) {
  copy_up_to(source_.size());
  const std::string_view result = result_.view();
  const std::size_t size = result.find_last_not_of(byte) + 1;
  result_.set_end(result.data() + size);
  while (!edits_.empty() && edits_.back().made.begin >= size) edits_.resize(edits_.size() - 1);
  erase(source_.size(), source_.size());
}

Span Rewriter::char_before(std::size_t end) const noexcept {
  return Span::of(end ? end - utf8::decode_before(source_.data() + end).size : 0, end);
}

std::string_view Rewriter::finish() {
  if (!changed_) return source_;
  copy_up_to(source_.size());
  return result_.view();
}

Span Rewriter::origin_of_byte(std::uint32_t at) noexcept {
  while (passed_ < edits_.size() && edits_[passed_].made.begin <= at) ++passed_;
  while (passed_ > 0 && edits_[passed_ - 1].made.begin > at) --passed_;
  if (passed_ > 0) {
    const Edit& edit = edits_[passed_ - 1];
    if (at < edit.made.end) return edit.origin;
    at += edit.resume - edit.made.end;
  }
  return {at, at + 1};
}

Span Rewriter::origin_of(Span span) noexcept {
  if (span.begin < span.end) return {origin_of_byte(span.begin).begin, origin_of_byte(span.end - 1).end};
  const std::uint32_t place = span.end ? origin_of_byte(span.end - 1).end : origin_of_byte(0).begin;
  return {place, place};
}

}  // namespace piecework
