// Lays texts out as a model's input: truncated, in windows, inside the template, and padded.
//
// No token is moved. A row of the result only notes which tokens it shows, and each column that the caller
// wants is written from those notes straight to its final place.
#pragma once

#include <optional>

#include "chat/history.hpp"
#include "layout/trimmer.hpp"
#include "layout/truncation.hpp"
#include "pipeline/encoder.hpp"

namespace piecework {

// The input of a call. A sample is one text or two, and a text is one source or, if given as words, many.
struct Samples {
  struct Sample {
    std::size_t bounds[3];  // text i is the sources from bounds[i] to bounds[i + 1]
    bool is_pair;
  };

  std::vector<Source> sources;
  std::vector<Sample> samples;
  bool are_words = false;
};

// One piece of a template: a text's place, or a marker.
struct Part {
  static constexpr int kMarker = -1;

  int sequence;
  Id id;
  Id type_id, later_type_id;  // in a text's first window, and in its others
};

struct Padding {
  std::optional<std::size_t> length;  // or else the longest row's
  std::size_t multiple;
  bool on_left;
  Id id, type_id;

  // The length that shorter rows are filled up to.
  std::size_t width(std::size_t longest, std::size_t rows) const;
};

struct Layout {
  std::vector<Part> single, pair;
  std::optional<Truncation> truncation;
  std::optional<Padding> padding;
  std::size_t threads;

  const std::vector<Part>& parts(bool is_pair) const noexcept { return is_pair ? pair : single; }
  std::size_t markers(bool is_pair) const noexcept;
};

// In kWords and kSequences, -1 stands for none.
enum class Column { kIds, kTypeIds, kAttention, kSpecial, kPositions, kSequences, kOffsets, kWords };

// It refers to its layout and its trimmer, which must outlive it.
class Batch {
 public:
  struct Row {
    std::size_t sample;
    bool is_pair;
    TokenRange texts[2];
    bool is_later[2];
    std::size_t length;  // without padding
  };

  Batch(const Layout& layout, const Encoder& encoder, const Samples& samples, Detail detail,
        const Trimmer* trimmer, const History* history);
  // From the ids of one text or two.
  Batch(const Layout& layout, const std::vector<std::vector<Id>>& texts);

  const std::vector<Row>& rows() const noexcept { return rows_; }
  std::size_t longest() const noexcept { return longest_; }
  std::size_t width(const Row& row) const noexcept { return std::max(row.length, padded_width_); }
  Detail detail() const noexcept { return detail_; }
  bool has(Column column) const noexcept;

  // Writes `width(row)` values, or twice as many for kOffsets.
  void fill(Column column, const Row& row, std::int64_t* to) const noexcept;

  // The strings of those tokens of a row that their ids do not tell, by position.
  std::vector<Spelling> spellings(const Row& row) const;

 private:
  void encode(const Encoder& encoder, const Samples& samples, const History* history = nullptr);
  void number_words(const Samples& samples) noexcept;
  void add_rows(std::size_t sample, bool is_pair, std::array<TokenRange, 2> texts, Lengths lengths);
  void settle_width();
  std::size_t padding_before(const Row& row) const noexcept;
  std::int64_t* fill_text(Column column, const Row& row, const Part& part, std::int64_t* to) const noexcept;

  const Layout* layout_;
  const Trimmer* trimmer_ = nullptr;
  Detail detail_ = Detail::kIds;
  Rows tokens_;
  std::vector<Row> rows_;
  std::size_t longest_ = 0, padded_width_ = 0, later_windows_ = 0, later_positions_ = 0;
};

}  // namespace piecework
