#include "normalize/characters.hpp"

#include "text/byte_spelling.hpp"

namespace piecework {

Substitute::Substitute(const CharSet& characters, std::string replacement)
    : characters_(replacement.empty() ? characters
                                      : characters.without(utf8::decode(replacement.data()).code)),
      replacement_(std::move(replacement)) {}

void Substitute::rewrite(Rewriter& text) const {
  characters_.for_each_in(text.source(), [&](std::size_t at, utf8::Char found) {
    text.replace(at, at + found.size, replacement_);
  });
}

MapChars::MapChars(std::shared_ptr<const CharMap> map, const std::vector<std::string>& keep)
    : map_(std::move(map)) {
  if (!keep.empty()) keep_.emplace(keep, Literals::kFirstListed);
}

void MapChars::rewrite(Rewriter& text) const {
  std::size_t done = 0;
  if (keep_) {
    keep_->for_each_in(text.source(), [&](std::size_t begin, std::size_t end, Id) {
      rewrite_between(std::exchange(done, end), begin, text);
    });
  }
  rewrite_between(done, text.source().size(), text);
}

void MapChars::rewrite_between(std::size_t begin, std::size_t end, Rewriter& text) const {
  map_->keys().for_each_in(
      text.source().substr(begin, end - begin), [&](std::size_t offset, utf8::Char found) {
        const Span place = Span::of(begin + offset, begin + offset + found.size);
        const std::u32string_view value = (*map_)[found.code];
        if (char bytes[4]; value.size() == 1) {
          return text.replace(place.begin, place.end, {bytes, utf8::encode(value[0], bytes)});
        }
        text.erase(place.begin, place.end);
        for (const char32_t code : value) text.write(code, place);
      });
}

void Pad::rewrite(Rewriter& text) const {
  characters_.for_each_in(text.source(), [&](std::size_t at, utf8::Char found) {
    for (const std::size_t side : {at, at + found.size}) {
      text.erase(side, side);
      text.write(" ", Span::of(at, at + found.size));
    }
  });
}

void BytesToUnicode::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  for (std::size_t at = 0; at < source.size(); ++at) {
    poll_interrupt_at(at);
    const char32_t spelling = kSpellingOfByte[byte_at(&source[at])];
    if (char bytes[4]; spelling >= 0x80) text.replace(at, at + 1, {bytes, utf8::encode(spelling, bytes)});
  }
}

void JoinSurrogates::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  std::size_t done = 0;
  surrogates_.for_each_in(source, [&](std::size_t at, utf8::Char high) {
    if (at < done) return;
    done = at + high.size;
    char32_t code = utf8::kReplacement;
    if (high.code < 0xDC00 && done < source.size()) {
      if (const utf8::Char low = utf8::decode(&source[done]); low.code >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((high.code & 0x3FF) << 10 | (low.code & 0x3FF));
        done += low.size;
      }
    }
    text.erase(at, done);
    text.write(code, Span::of(at, done));
  });
}

}  // namespace piecework
