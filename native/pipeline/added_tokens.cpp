#include "pipeline/added_tokens.hpp"

namespace piecework {

bool AddedTokens::stands_alone(std::string_view text, std::size_t begin, std::size_t end) const noexcept {
  return (begin == 0 || !word_chars_.contains(utf8::decode_before(&text[begin]).code)) &&
         (end == text.size() || !word_chars_.contains(utf8::decode(&text[end]).code));
}

void AddedTokens::encode(std::string_view text, Job& job) const {
  std::size_t done = 0;
  std::size_t stripped = 0;  // kept, so that a run of whitespace that holds tokens is read once
  literals_.for_each_in(text, [&](std::size_t begin, std::size_t end, Id index) {
    const Rule rule = rules_[index];
    if (rule.id == kNoId || (rule.single_word && !stands_alone(text, begin, end))) return;
    const std::string_view literal = text.substr(begin, end - begin);
    if (rule.lstrip) begin = whitespace_.skip_back(text, std::max(begin, done), done);
    if (rule.rstrip) end = stripped = whitespace_.skip(text, std::max(end, stripped));
    if (done < begin) pass_on(text.substr(done, begin - done), job);
    done = end;
    if (begin >= end) return;
    const std::string_view covered = spans_whitespace_ ? text.substr(begin, end - begin) : literal;
    job.emit(rule.id, covered);
    job.spell(covered);
    job.mark_word(job.tokens->ids.size() - 1, covered);
    job.follows_added_token = true;
  });
  pass_on(text.substr(done), job);
}

}  // namespace piecework
