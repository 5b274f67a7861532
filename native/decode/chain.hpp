// Decoding stages, and chains of them.
//
// A stage turns a sequence of tokens into another. It passes on at once all that no later input can change,
// so the same chain serves a whole sequence and a stream. A token may arrive in parts of whole characters.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace piecework::decode {

class Stage {
 public:
  virtual ~Stage() = default;

  virtual void push(std::string_view part, bool ends_token) = 0;

  // After the last token: passes on what was held back, and gets ready for a new sequence.
  virtual void finish() {}

 protected:
  void emit(std::string_view part, bool ends_token = true) { next_->push(part, ends_token); }

 private:
  friend class Chain;

  Stage* next_ = nullptr;
};

// A stage that has to see each token whole.
class TokenStage : public Stage {
 public:
  void push(std::string_view part, bool ends_token) final {
    if (ends_token && parts_.empty()) return take(part);
    parts_ += part;
    if (!ends_token) return;
    take(parts_);
    parts_.clear();
  }

 private:
  virtual void take(std::string_view token) = 0;

  std::string parts_;
};

// Stages have state, so a decoder keeps the means to make them, and each sequence gets its own.
struct StageMaker {
  template <class S, class... Arguments>
  static StageMaker of(Arguments... arguments) {
    return {[=]() -> std::unique_ptr<Stage> { return std::make_unique<S>(arguments...); }};
  }

  std::function<std::unique_ptr<Stage>()> make;
};

// Runs tokens through stages, and joins what comes out. It must not outlive its makers.
class Chain {
 public:
  explicit Chain(std::span<const StageMaker> makers) {
    stages_.reserve(makers.size() + 1);
    for (const StageMaker& maker : makers) stages_.push_back(maker.make());
    auto collector = std::make_unique<Collector>();
    text_ = &collector->text;
    stages_.push_back(std::move(collector));
    for (std::size_t i = 1; i < stages_.size(); ++i) stages_[i - 1]->next_ = stages_[i].get();
  }

  Chain(const Chain&) = delete;

  void push(std::string_view part, bool ends_token = true) { stages_.front()->push(part, ends_token); }

  void finish() {
    for (const auto& stage : stages_) stage->finish();
  }

  // What has come out since the caller last cleared it.
  std::string& text() noexcept { return *text_; }

  // The text of a whole sequence.
  template <class Tokens>
  const std::string& run(const Tokens& tokens) {
    text_->clear();
    for (const auto& token : tokens) push(token);
    finish();
    return *text_;
  }

 private:
  struct Collector : Stage {
    void push(std::string_view part, bool) override { text += part; }

    std::string text;
  };

  std::vector<std::unique_ptr<Stage>> stages_;
  std::string* text_;
};

}  // namespace piecework::decode
