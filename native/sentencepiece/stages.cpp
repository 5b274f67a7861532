#include "sentencepiece/stages.hpp"

#include "pipeline/caching.hpp"

#include "pipeline/stages.hpp"

namespace piecework::sentencepiece {
namespace {

StagePtr rewriting(Normalizer normalizer, StagePtr next) {
  return std::make_shared<Rewriting>(std::make_shared<Normalizer>(std::move(normalizer)), Rewriting::kAll,
                                     std::move(next));
}

}  // namespace

Sentence::Sentence(const Normalizer& normalizer, bool first_only, Id unknown, StagePtr next)
    : Link(rewriting(normalizer, next)),
      continuing_(rewriting(normalizer.continuing(), next)),
      first_only_(first_only),
      unknown_(unknown) {}

void Sentence::encode(std::string_view text, Job& job) const {
  const std::size_t first = job.tokens->ids.size(), spellings = job.tokens->spellings.size();
  job.path_score = 0;
  ((job.follows_added_token ? first_only_ : job.resumes) ? continuing_ : next_)->encode(text, job);
  job.tokens->spellings.resize(spellings);  // a piece shows as in the vocabulary, with "▁"
  if (unknown_ != kNoId) fuse_unknown(first, job);
}

void Sentence::fuse_unknown(std::size_t first, Job& job) const {
  catch_up(job);
  Tokens& tokens = *job.tokens;
  const std::size_t count = tokens.ids.size();
  const auto is_unknown = [&](Id id) { return unmarked(id) == unknown_; };
  std::size_t last =
      std::find_if(tokens.ids.begin() + first, tokens.ids.end(), is_unknown) - tokens.ids.begin();
  if (last == count) return;
  std::size_t kept = last + 1;
  for (std::size_t i = kept; i < count; poll_interrupt_at(++i)) {
    const Id id = tokens.ids[i];
    const bool fuses = is_unknown(id) && is_unknown(tokens.ids[last]);
    if (fuses && job.has_spans()) tokens.spans[last].end = tokens.spans[i].end;
    if (fuses && id == unmarked(id)) continue;
    if (!fuses) last = kept;
    if (job.has_spans()) tokens.spans[kept] = tokens.spans[i];
    tokens.ids[kept++] = fuses ? kEmptyWord : id;
  }
  job.keep_first(kept);
}

SpaceCutter::SpaceCutter(std::string_view neighbours, bool cuts_after) : cuts_after_(cuts_after) {
  for (const char byte : neighbours) neighbours_.add(byte_at(&byte), byte_at(&byte));
}

void SpaceCutter::mark(std::string_view text, Bitmap& cuts) const {
  static constexpr auto kSpace = simd::ByteSet::of(' ', ' ');
  for (std::size_t at = 0; at < text.size(); poll_interrupt_at(at += 64)) {
    const char *const before = text.data() + at - 1, *const after = before + 1;
    const std::uint64_t spaces = simd::active.match(kSpace, cuts_after_ ? before : after);
    const std::uint64_t held = simd::active.match(neighbours_, cuts_after_ ? after : before);
    cuts.words()[at / 64] |= simd::within(spaces & ~held, text.size() - at);
  }
}

}  // namespace piecework::sentencepiece
