#include "decode/stages.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <utility>

#include "decode/untrusted_utf8.hpp"

namespace piecework::decode {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// Appends `text` up to the end of its last match, with the matches replaced. Returns the rest.
std::string_view replace_matches(std::string_view text, Replacement rule, std::string& out) {
  for (std::size_t at; (at = text.find(rule.from)) != kNowhere; text.remove_prefix(at + rule.from.size())) {
    out.append(text, 0, at).append(rule.to);
  }
  return text;
}

// An empty pattern matches before each character and at the end.
std::string replaced(std::string_view text, Replacement rule) {
  std::string out;
  if (!rule.from.empty()) {
    const std::string_view rest = replace_matches(text, rule, out);
    return out += rest;
  }
  for (const char byte : text) {
    if (!utf8::is_continuation(byte)) out += rule.to;
    out += byte;
  }
  return out += rule.to;
}

// tokenizers' own clean-up, which has one pass more than transformers'.
void clean_up_token(std::string& token) {
  const auto apply = [&](Replacement rule) {
    if (token.find(rule.from) != kNowhere) token = replaced(token, rule);
  };
  if (token.find_first_of(".?!,'") == kNowhere && token.find(" do not") == kNowhere) return;
  for (const Replacement rule : kCleanUp) {
    apply(rule);
    if (rule.from == " 'm") apply({" do not", " don't"});
  }
}

// GPT-2 writes a printable byte as itself, and numbers the other 68 from U+0100 on.
std::optional<char> byte_of(char32_t letter) noexcept {
  const auto byte = [](char32_t value) { return static_cast<char>(value); };
  if (letter <= 0x20 || (letter >= 0x7F && letter <= 0xA0) || letter == 0xAD) return {};
  if (letter < 0x100) return byte(letter);
  if (letter <= 0x120) return byte(letter - 0x100);
  if (letter <= 0x142) return byte(letter - 0x121 + 0x7F);
  if (letter == 0x143) return byte(0xAD);
  return {};
}

// A token with any character outside the alphabet, as an added one may have, stays as it is.
std::string bytes_of_letters(std::string_view token) {
  std::string bytes;
  for (std::size_t at = 0; at < token.size();) {
    const utf8::Char letter = utf8::decode(token.data() + at);
    const auto byte = byte_of(letter.code);
    if (!byte) return std::string(token);
    bytes += *byte;
    at += letter.size;
  }
  return bytes;
}

class EachToken : public TokenStage {
 public:
  explicit EachToken(const stages::Rewrite& rewrite) : rewrite_(rewrite) {}

 private:
  void take(std::string_view token) override { emit(rewrite_(token)); }

  const stages::Rewrite& rewrite_;
};

// One bad byte turns every byte of its run into U+FFFD, so a good run is held until it ends.
class ByteFallback : public TokenStage {
 public:
  void finish() override {
    if (valid_ < run_.size()) spoil();
    if (!run_.empty()) emit(run_);
    run_.clear();
    valid_ = 0;
    is_spoiled_ = false;
  }

 private:
  void take(std::string_view token) override {
    const auto byte = fallback_byte(token);
    if (!byte) {
      finish();
      return emit(token);
    }
    run_ += *byte;
    if (is_spoiled_) return spoil();
    const Sequence::Kind kind = first_sequence(std::string_view(run_).substr(valid_)).kind;
    if (kind == Sequence::kCharacter) valid_ = run_.size();
    if (kind == Sequence::kInvalid) spoil();
  }

  void spoil() {
    for (std::size_t i = 0; i < run_.size(); ++i) emit(kReplacementBytes);
    run_.clear();
    is_spoiled_ = true;
  }

  std::string run_;
  std::size_t valid_ = 0;
  bool is_spoiled_ = false;
};

class Ctc : public TokenStage {
 public:
  Ctc(std::string_view pad_token, std::string_view word_delimiter, bool cleans_up)
      : pad_token_(pad_token), word_delimiter_(word_delimiter), cleans_up_(cleans_up) {}

  void finish() override { previous_.reset(); }

 private:
  void take(std::string_view token) override {
    if (previous_ == token) return;
    previous_ = token;
    std::string text = replaced(token, {pad_token_, ""});
    if (cleans_up_) {
      clean_up_token(text);
      text = replaced(text, {word_delimiter_, " "});
    }
    if (!text.empty()) emit(text);
  }

  std::string_view pad_token_, word_delimiter_;
  bool cleans_up_;
  std::optional<std::string> previous_;
};

class Fuse : public Stage {
 public:
  void push(std::string_view part, bool) override { emit(part, false); }
  void finish() override { emit(""); }
};

class Metaspace : public Stage {
 public:
  Metaspace(std::string_view replacement, bool drops_in_first)
      : replacement_(replacement), drops_in_first_(drops_in_first) {}

  void push(std::string_view part, bool ends_token) override {
    emit(replaced(part, {replacement_, is_first_ && drops_in_first_ ? "" : " "}), ends_token);
    is_first_ &= !ends_token;
  }
  void finish() override { is_first_ = true; }

 private:
  std::string_view replacement_;
  bool drops_in_first_, is_first_ = true;
};

class RepairUtf8 : public Stage {
 public:
  void push(std::string_view part, bool ends_token) override {
    held_ += part;
    text_.clear();
    held_.erase(0, read_lossily(held_, ends_token, [&](char32_t code) { utf8::append(text_, code); }));
    emit(text_, ends_token);
  }

 private:
  std::string held_, text_;
};

// Holds back the end of the text for as long as it could grow into a match.
class Replace : public Stage {
 public:
  Replace(std::string_view from, std::string_view to) : rule_{from, to} {}

  void push(std::string_view part, bool ends_token) override {
    if (held_.empty() && part.find(rule_.from.front()) == kNowhere) return emit(part, ends_token);
    held_ += part;
    text_.clear();
    const std::string_view rest = replace_matches(held_, rule_, text_);
    std::size_t kept = ends_token ? 0 : std::min(rest.size(), rule_.from.size() - 1);
    while (!rest.ends_with(rule_.from.substr(0, kept))) --kept;
    text_.append(rest, 0, rest.size() - kept);
    held_.erase(0, held_.size() - kept);
    emit(text_, ends_token);
  }

 private:
  Replacement rule_;
  std::string held_, text_;
};

// Unlike in `ByteFallback`, a bad byte spoils only itself, and a byte is written in upper case.
class SentencePiece : public TokenStage {
 public:
  SentencePiece(LeadingSpace leading_space, bool byte_fallback)
      : leading_space_(leading_space), byte_fallback_(byte_fallback) {}

  void finish() override {
    release(true);
    has_begun_ = false;
  }

 private:
  static constexpr std::string_view kSpace = "▁";

  void take(std::string_view token) override {
    const auto byte = byte_fallback_ ? fallback_byte(token) : std::nullopt;
    if (byte && token.find_first_of("+abcdef") == kNowhere) {
      held_ += *byte;
      has_begun_ = true;
      return release(false);
    }
    release(true);
    if (!has_begun_ && leading_space_ != LeadingSpace::kKept && token.starts_with(kSpace)) {
      token.remove_prefix(kSpace.size());
      has_begun_ = leading_space_ == LeadingSpace::kFirstDropped;
    }
    has_begun_ |= !token.empty();
    emit(replaced(token, {kSpace, " "}));
  }

  void release(bool is_end) {
    std::string text;
    held_.erase(0, read_bytewise(held_, is_end, [&](char32_t code) { utf8::append(text, code); }));
    if (!text.empty()) emit(text);
  }

  LeadingSpace leading_space_;
  bool byte_fallback_, has_begun_ = false;
  std::string held_;
};

class Spaces : public TokenStage {
 public:
  void finish() override { is_first_ = true; }

 private:
  void take(std::string_view token) override {
    if (!std::exchange(is_first_, false)) emit(" ", false);
    emit(token);
  }

  bool is_first_ = true;
};

class Strip : public Stage {
 public:
  explicit Strip(const Trim& trim) : trim_(trim), start_left_(trim.start) {}

  void push(std::string_view part, bool ends_token) override {
    text_.clear();
    utf8::for_each(part, [&](char32_t code) {
      if (!trim_.chars->contains(code)) {
        start_left_ = 0;
        release(held_.size());
        utf8::append(text_, code);
      } else if (start_left_ > 0) {
        --start_left_;
      } else {
        held_.push_back(code);
        if (held_.size() > trim_.stop) release(1);
      }
    });
    if (ends_token) {
      start_left_ = trim_.start;
      held_.clear();
    }
    emit(text_, ends_token);
  }

 private:
  void release(std::size_t count) {
    for (; count > 0; --count, held_.pop_front()) utf8::append(text_, held_.front());
  }

  const Trim& trim_;
  std::size_t start_left_;
  std::deque<char32_t> held_;
  std::string text_;
};

// The suffix is a space in all tokens but the last, so a token is held from its first suffix on.
class Suffix : public TokenStage {
 public:
  explicit Suffix(std::string_view suffix) : suffix_(suffix) {}

  void finish() override { end_token(""); }

 private:
  void take(std::string_view token) override {
    end_token(" ");
    const std::size_t at = std::min(token.find(suffix_), token.size());
    emit(token.substr(0, at), false);
    held_ = token.substr(at);
  }

  void end_token(std::string_view space) {
    if (held_) emit(replaced(*held_, {suffix_, space}));
    held_.reset();
  }

  std::string_view suffix_;
  std::optional<std::string> held_;
};

class WordPiece : public TokenStage {
 public:
  WordPiece(std::string_view prefix, bool cleans_up) : prefix_(prefix), cleans_up_(cleans_up) {}

  void finish() override { is_first_ = true; }

 private:
  void take(std::string_view token) override {
    if (std::exchange(is_first_, false)) {
      text_ = token;
    } else if (token.starts_with(prefix_)) {
      text_ = token.substr(prefix_.size());
    } else {
      text_.assign(1, ' ').append(token);
    }
    if (cleans_up_) clean_up_token(text_);
    emit(text_);
  }

  std::string_view prefix_;
  bool cleans_up_, is_first_ = true;
  std::string text_;
};

}  // namespace

std::optional<char> fallback_byte(std::string_view token) noexcept {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return {};
  const char* digits = token.data() + 3 + (token[3] == '+');  // Rust's parser takes a plus sign
  const char* end = token.data() + 5;
  std::uint8_t byte = 0;
  if (std::from_chars(digits, end, byte, 16).ptr != end) return {};
  return static_cast<char>(byte);
}

namespace stages {

StageMaker byte_alphabet() { return rewrite(bytes_of_letters); }

StageMaker byte_fallback() { return StageMaker::of<ByteFallback>(); }

// Made at import and never destroyed: other threads may be using it when the process forks or exits.
static const auto* const clean_up_passes = [] {
  auto* const made = new std::vector<StageMaker>{fuse()};
  for (const Replacement rule : kCleanUp) made->push_back(StageMaker::of<Replace>(rule.from, rule.to));
  return made;
}();

std::span<const StageMaker> clean_up() { return *clean_up_passes; }

StageMaker ctc(std::string pad_token, std::string word_delimiter, bool cleans_up) {
  return StageMaker::of<Ctc>(pad_token, word_delimiter, cleans_up);
}

StageMaker fuse() { return StageMaker::of<Fuse>(); }

StageMaker metaspace(std::string replacement, bool drops_in_first) {
  return StageMaker::of<Metaspace>(replacement, drops_in_first);
}

StageMaker repair_utf8() { return StageMaker::of<RepairUtf8>(); }

StageMaker replace(std::string from, std::string to) {
  if (!from.empty()) return StageMaker::of<Replace>(from, to);
  return rewrite([to](std::string_view token) { return token.empty() ? "" : replaced(token, {"", to}); });
}

StageMaker rewrite(Rewrite function) { return StageMaker::of<EachToken>(std::move(function)); }

StageMaker sentencepiece(LeadingSpace leading_space, bool byte_fallback) {
  return StageMaker::of<SentencePiece>(leading_space, byte_fallback);
}

StageMaker spaces() { return StageMaker::of<Spaces>(); }

StageMaker strip(Trim trim) { return StageMaker::of<Strip>(std::move(trim)); }

StageMaker suffix(std::string suffix) { return StageMaker::of<Suffix>(suffix); }

StageMaker word_piece(std::string prefix, bool cleans_up) {
  return StageMaker::of<WordPiece>(prefix, cleans_up);
}

}  // namespace stages
}  // namespace piecework::decode
