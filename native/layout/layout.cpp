#include "layout/layout.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace piecework {
namespace {

// What padding and windows may make of a call, so that a slip in an argument cannot take all memory.
constexpr std::size_t kMostPositions = std::size_t{1} << 30, kMostWindows = std::size_t{1} << 24;

// Truncation cannot tell a text of more than `max_length` tokens from any longer one, so such a start (or
// end) is as good as the whole. The exception, two long texts that vie for an odd token, is settled apart.
EncodeOptions options_for(const Layout& layout, const Samples& samples, Detail detail) {
  EncodeOptions options;
  options.detail = detail;
  options.threads = layout.threads;
  const auto& truncation = layout.truncation;
  if (!truncation || truncation->overflow || samples.are_words) return options;
  if (truncation->from_left && detail >= Detail::kWords) return options;  // words count from the start
  options.enough = truncation->max_length + 1;
  options.from_end = truncation->from_left;
  return options;
}

// Counts two texts, each of at least `enough` tokens, just far enough to see which is the longer.
Lengths rank(const Encoder& encoder, std::span<const Source> texts, std::size_t enough) {
  EncodeOptions options;
  for (options.enough = 4 * enough;; options.enough *= 4) {
    const Rows rows = encoder.encode(texts, options);
    const auto first = static_cast<std::size_t>(rows.bounds[1]);
    const Lengths lengths = {first, rows.ids.size() - first};
    if (std::min(lengths[0], lengths[1]) < options.enough) return lengths;
  }
}

[[noreturn]] void refuse_size(const std::string& cause) {
  throw Error(Error::kLimit, "A call may make " + std::to_string(kMostWindows) + " windows and " +
                                 std::to_string(kMostPositions) + " positions at most. " + cause);
}

}  // namespace

std::size_t Padding::width(std::size_t longest, std::size_t rows) const {
  const std::size_t rounded = (length.value_or(longest) + multiple - 1) / multiple * multiple;
  if (rounded * rows > kMostPositions) {
    refuse_size("Padding " + std::to_string(rows) + " rows to " + std::to_string(rounded) +
                " tokens would make more. Truncate, or pass fewer texts at a time.");
  }
  return rounded;
}

std::size_t Layout::markers(bool is_pair) const noexcept {
  return std::ranges::count(parts(is_pair), Part::kMarker, &Part::sequence);
}

Batch::Batch(const Layout& layout, const Encoder& encoder, const Samples& samples, Detail detail,
             const Trimmer* trimmer, const History* history)
    : layout_(&layout), trimmer_(trimmer), detail_(detail) {
  encode(encoder, samples, history);
  const std::size_t enough = options_for(layout, samples, detail_).enough;
  rows_.reserve(samples.samples.size());
  for (std::size_t index = 0; index < samples.samples.size(); ++index) {
    const auto& [bounds, is_pair] = samples.samples[index];
    const auto start = [&](std::size_t source) { return static_cast<std::size_t>(tokens_.bounds[source]); };
    const TokenRange first{start(bounds[0]), start(bounds[1])}, second{first.end, start(bounds[2])};
    Lengths lengths = {first.size(), second.size()};
    if (std::min(lengths[0], lengths[1]) >= enough &&
        layout.truncation->favours_longer(layout.truncation->room(layout.markers(true)))) {
      lengths = rank(encoder, std::span(samples.sources).subspan(bounds[0], 2), enough);
    }
    add_rows(index, is_pair, {first, second}, lengths);
  }
  settle_width();
}

Batch::Batch(const Layout& layout, const std::vector<std::vector<Id>>& texts) : layout_(&layout) {
  for (const auto& ids : texts) tokens_.ids.append(ids);
  const TokenRange first{0, texts.at(0).size()}, second{first.end, tokens_.ids.size()};
  add_rows(0, texts.size() > 1, {first, second}, {first.size(), second.size()});
  settle_width();
}

void Batch::encode(const Encoder& encoder, const Samples& samples, const History* history) {
  const EncodeOptions options = options_for(*layout_, samples, detail_);
  std::optional<Rows> by_turns = history ? history->encode(samples.sources, options) : std::nullopt;
  tokens_ = by_turns ? std::move(*by_turns) : encoder.encode(samples.sources, options);
  if (detail_ != Detail::kIds && detail_ != Detail::kSpellings && trimmer_ &&
      trimmer_->needs_spellings(tokens_)) {
    detail_ = Detail::kSpellings;
    return encode(encoder, samples);
  }
  if (detail_ >= Detail::kWords && samples.are_words) number_words(samples);
}

void Batch::number_words(const Samples& samples) noexcept {
  std::int32_t* words = tokens_.words.data();
  for (const auto& [bounds, is_pair] : samples.samples) {
    for (std::size_t source = bounds[0]; source < bounds[2]; ++source) {
      const auto word = static_cast<std::int32_t>(source - bounds[source >= bounds[1]]);
      std::fill(words + tokens_.bounds[source], words + tokens_.bounds[source + 1], word);
    }
  }
}

void Batch::add_rows(std::size_t sample, bool is_pair, std::array<TokenRange, 2> texts, Lengths lengths) {
  const auto add = [&](TokenRange first, TokenRange second, bool first_is_later, bool second_is_later) {
    Row row{sample, is_pair, {first, second}, {first_is_later, second_is_later}, 0};
    for (const Part& part : layout_->parts(is_pair)) {
      row.length += part.sequence == Part::kMarker ? 1 : row.texts[part.sequence].size();
    }
    longest_ = std::max(longest_, row.length);
    rows_.push_back(row);
  };
  if (!layout_->truncation) return add(texts[0], texts[1], false, false);

  const Truncation& truncation = *layout_->truncation;
  const std::size_t room = truncation.room(layout_->markers(is_pair));
  if (!is_pair && truncation.strategy == Truncation::kOnlySecond && lengths[0] > room) {
    throw Error(Error::kUsage, "Only the second text may be cut, but there is none. Use 'longest_first'.");
  }
  const Lengths kept = truncation.keep(lengths, room);
  const auto add_windows = [&](std::size_t first, std::size_t second) {
    add(truncation.window(texts[0], kept[0], first), truncation.window(texts[1], kept[1], second), first > 0,
        second > 0);
  };
  add_windows(0, 0);

  const std::size_t firsts = truncation.window_count(lengths[0], kept[0]);
  const std::size_t seconds = truncation.window_count(lengths[1], kept[1]);
  if (firsts == 1 && seconds == 1) return;
  const bool too_many = firsts > kMostWindows || seconds > kMostWindows ||
                        (later_windows_ += firsts * seconds - 1) > kMostWindows ||
                        (later_positions_ += (firsts * seconds - 1) * rows_.back().length) > kMostPositions;
  if (too_many) refuse_size("Lower the stride, raise max_length, or pass less text at a time.");

  // Every window of one text meets every window of the other, in the order that tokenizers gives.
  for (std::size_t first = 1; first < firsts; ++first) {
    for (std::size_t second = 0; second < seconds; ++second) add_windows(first, second);
    poll_interrupt();
  }
  for (std::size_t second = 1; second < seconds; ++second) add_windows(0, second);
}

void Batch::settle_width() {
  if (layout_->padding) padded_width_ = layout_->padding->width(longest_, rows_.size());
}

}  // namespace piecework
