#include "chat/history.hpp"

#include "base/utf8.hpp"

namespace piecework {
namespace {

constexpr std::size_t kOpening = 128;    // a conversation has a marker within this many characters
constexpr std::size_t kLeastTurn = 128;  // in bytes. A shorter one is joined to the next
constexpr std::size_t kCharsPerId = 16;  // hardly any text has more

}  // namespace

template <class Visit>
void History::for_each_cut(std::string_view text, Visit&& visit) const {
  tokens_.for_each_in(text, [&](std::size_t begin, std::size_t, Id index) {
    if (opens_turn_[index]) visit(begin);
  });
}

// A text that truncation cuts much of is better encoded in part.
bool History::is_conversation(Source text, const EncodeOptions& options) const {
  if (text.length < kLeastLength || text.length / kCharsPerId > options.enough) return false;
  if (text.encoding == Source::kUtf8) return false;
  TextBuffer buffer;
  bool has_cut = false;
  for_each_cut(text.slice(0, kOpening).to_utf8(buffer), [&](std::size_t) { has_cut = true; });
  return has_cut;
}

// Looks all turns up first, so that those which are new can be encoded together, on many threads.
class History::Call {
 public:
  explicit Call(const History& history) : history_(history) {}

  void add_whole(Source text) {
    add_new(text, nullptr);
    end_text();
  }

  void add_by_turns(Source text) {
    const std::string_view bytes = text.to_utf8(buffer_);
    std::size_t done_bytes = 0, done = 0;
    const auto add_until = [&](std::size_t end) {
      done += add_turn(bytes.substr(done_bytes, end - done_bytes), text.slice(done, text.length));
      done_bytes = end;
    };
    history_.for_each_cut(bytes, [&](std::size_t cut) {
      if (cut - done_bytes >= kLeastTurn) add_until(cut);
    });
    add_until(bytes.size());
    end_text();
  }

  Rows finish(const EncodeOptions& options) {
    const Rows encoded = history_.encoder_.encode(new_texts_, {.threads = options.threads});
    Rows rows;
    rows.ids.room(known_.size() + encoded.ids.size() + options.before.size() + options.after.size());
    rows.bounds.push_back(0);
    std::size_t known_done = 0, new_done = 0;
    bool opens_text = true;
    for (Step& step : steps_) {
      if (std::exchange(opens_text, step.ends_text)) rows.ids.append(options.before);
      rows.ids.append({known_.data() + known_done, step.known_end - known_done});
      known_done = step.known_end;
      if (step.ends_text) {
        rows.ids.append(options.after);
        rows.bounds.push_back(static_cast<std::int64_t>(rows.ids.size()));
        continue;
      }
      const Id* const first = encoded.ids.data() + encoded.bounds[new_done];
      const std::span ids(first, encoded.ids.data() + encoded.bounds[++new_done]);
      rows.ids.append(ids);
      if (!step.turn) continue;
      step.turn->ids.assign(ids.begin(), ids.end());
      history_.store_.keep(std::move(step.turn));
    }
    return rows;
  }

 private:
  // The known ids up to `known_end`, and then either the end of a text or the next new one's ids.
  struct Step {
    std::size_t known_end;
    bool ends_text;
    std::unique_ptr<Turn> turn;  // if those are to be kept
  };

  // `rest` starts with the turn. Returns its length there.
  std::size_t add_turn(std::string_view bytes, Source rest) {
    const bool is_kept = bytes.size() >= kLeastTurn;
    if (const std::size_t length = is_kept ? history_.store_.recall(bytes, known_) : 0) return length;
    const std::size_t length = utf8::count_chars(bytes);
    add_new(rest.slice(0, length),
            is_kept ? std::make_unique<Turn>(Turn{std::string(bytes), length, {}}) : nullptr);
    return length;
  }

  void add_new(Source text, std::unique_ptr<Turn> turn) {
    new_texts_.push_back(text);
    steps_.push_back({known_.size(), false, std::move(turn)});
  }

  void end_text() { steps_.push_back({known_.size(), true, nullptr}); }

  const History& history_;
  TextBuffer buffer_;
  Buffer<Id> known_;
  std::vector<Source> new_texts_;
  std::vector<Step> steps_;
};

std::optional<Rows> History::encode(std::span<const Source> texts, const EncodeOptions& options) const {
  std::size_t length = 0;
  for (const Source& text : texts) length += text.length;
  // A server's batch is all conversations, so the longest speaks for it, and other batches pay for one look.
  if (options.detail != Detail::kIds || length < kLeastLength || length > most_length_ ||
      !is_conversation(*std::ranges::max_element(texts, {}, &Source::length), options)) {
    return {};
  }
  Call call(*this);
  for (const Source& text : texts) {
    texts.size() == 1 || is_conversation(text, options) ? call.add_by_turns(text) : call.add_whole(text);
  }
  return call.finish(options);
}

}  // namespace piecework
