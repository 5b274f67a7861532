// All that changes while one thread encodes: where tokens go, and the stages' scratch space.
#pragma once

#include <functional>

#include "base/parallel.hpp"
#include "normalize/rewriter.hpp"
#include "pipeline/backlog.hpp"
#include "pipeline/short_words.hpp"
#include "pipeline/word_marks.hpp"
#include "text/bitmap.hpp"

namespace piecework {

// The scratch space of one stage.
struct Frame {
  Rewriter rewriter;
  Bitmap cuts, word_starts;
  Buffer<std::string_view> words;
  TextBuffer copies;             // of the words that a normaliser changed
  Buffer<std::uint32_t> copied;  // which those are
};

struct Caches {
  ShortWords short_words;
  WordCache words;
};

struct Job {
  Tokens* tokens = nullptr;
  Detail detail = Detail::kIds;
  // If set, a backlog may outlast its text, and these places among the tokens are kept in step.
  Buffer<std::int64_t>* row_ends = nullptr;

  // The start of the text that the current stage's words lie in. Spans count bytes from here.
  const char* origin = nullptr;
  // The bytes of that text that stem from the slice's first character, if some stage wants to know.
  std::size_t opening_bytes = 0;
  std::uint64_t spare_bytes = 0;  // by which normalisers may still make the text grow, in all its parts
  bool follows_added_token = false;
  bool resumes = false;  // whether the text is a slice that goes on from another
  float path_score = 0;  // of the tokens so far, for `FloatUnigram`

  const std::function<void(std::string_view)>* on_word = nullptr;

  std::vector<Frame> frames;                                                      // by `Stage::depth`
  Caches id_caches{{}, WordCache(1 << 18)}, span_caches{{}, WordCache(1 << 16)};  // 15 MB at their bounds
  Backlog backlog;

  // NFKC can make 11 bytes of one, and byte spelling doubles that.
  static std::uint64_t spare_bytes_for(std::string_view text) noexcept {
    return std::uint64_t{63} * text.size() + (1 << 16);
  }

  bool has_spans() const noexcept { return detail >= Detail::kSpans; }

  // `text` is what the token covers.
  void emit(Id id, std::string_view text) {
    tokens->ids.push_back(id);
    poll_interrupt_at(tokens->ids.size());
    if (!has_spans()) return;
    const std::size_t begin = text.data() - origin;
    tokens->spans.push_back(Span::of(begin, begin + text.size()));
  }

  // Makes a word of the tokens from `first` on, which stem from `text`.
  void mark_word(std::size_t first, std::string_view text) {
    if (!has_spans()) return;
    if (first == tokens->ids.size()) return emit(kEmptyWord, text);
    tokens->ids[first] |= kOpensWord;
  }

  // Gives the last token a string of its own.
  void spell(std::string_view text) {
    if (detail != Detail::kSpellings) return;
    tokens->spellings.push_back({tokens->ids.size() - 1, std::string(text)});
  }

  // Takes back all tokens but the first `count`.
  void keep_first(std::size_t count) {
    tokens->ids.resize(count);
    if (has_spans()) tokens->spans.resize(count);
  }
};

}  // namespace piecework
