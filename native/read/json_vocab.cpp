#include "read/json_vocab.hpp"

#include "base/utf8.hpp"
#include "model/bpe.hpp"
#include "read/json_cursor.hpp"
#include "read/rank_file.hpp"

namespace piecework {
namespace {

using Members = std::map<std::string, std::string_view>;

constexpr std::size_t kMostMembers = 256;

// Valid UTF-8 without surrogates.
bool is_text(std::string_view bytes) noexcept {
  if (!utf8::is_valid(bytes)) return false;
  for (std::size_t at = 0; (at = bytes.find('\xED', at)) != bytes.npos;) {
    if (byte_at(&bytes[++at]) >= 0xA0) return false;
  }
  return true;
}

// A key that repeats might hide the one that was found.
void find_members(JsonCursor& cursor, std::span<const std::string> path, Members& found) {
  Members passed;
  cursor.members([&](std::string_view key) {
    const auto [member, is_new] = (path.empty() ? found : passed).try_emplace(std::string(key));
    require_tidy(is_new && is_text(key) && found.size() + passed.size() <= kMostMembers);
    if (!path.empty() && key == path[0]) return find_members(cursor, path.subspan(1), found);
    member->second = cursor.skip();
  });
}

// Runs `read(cursor)`, which must take all of `json`.
template <class Read>
void read_whole(std::string_view json, Read&& read) {
  JsonCursor cursor(json);
  read(cursor);
  require_tidy(cursor.is_at_end());
}

}  // namespace

Members find_members(std::string_view json, std::span<const std::string> path) {
  JsonCursor cursor(json);
  Members found;
  find_members(cursor, path, found);
  return found;
}

void read_ids(std::string_view json, StringTable::Builder& tokens) {
  require_tidy(is_text(json));
  read_whole(json, [&](JsonCursor& cursor) {
    cursor.members([&](std::string_view token) { tokens.add(token, cursor.whole_number()); });
  });
}

std::vector<double> read_pieces(std::string_view json, StringTable::Builder& tokens) {
  require_tidy(is_text(json));
  std::vector<double> scores;
  read_whole(json, [&](JsonCursor& cursor) {
    cursor.items([&] {
      cursor.expect('[');
      tokens.add(cursor.string(), scores.size());
      cursor.expect(',');
      scores.push_back(cursor.score());
      cursor.expect(']');
    });
  });
  return scores;
}

// Tokens that `vocab` has are text, so they need no check.
Buffer<Merge> read_merges(std::string_view json, const StringTable& vocab, std::string_view prefix) {
  MergeResolver merges(vocab, prefix);
  std::string left;
  const auto read_merge = [&](JsonCursor& cursor) {
    if (cursor.accept('[')) {
      left = cursor.string();
      cursor.expect(',');
      merges.add(left, cursor.string());
      return cursor.expect(']');
    }
    const std::string_view pair = cursor.string();
    if (pair.starts_with("#version")) return require_tidy(is_text(pair));
    const std::size_t space = pair.find(' ');
    require_tidy(space != pair.npos && space == pair.rfind(' '));
    merges.add(pair.substr(0, space), pair.substr(space + 1));
  };
  read_whole(json, [&](JsonCursor& cursor) { cursor.items([&] { read_merge(cursor); }); });
  return std::move(merges).finish();
}

void read_tekken_ranks(std::string_view json, Id first, Id limit, StringTable::Builder& tokens) {
  std::uint64_t id = first;
  read_whole(json, [&](JsonCursor& cursor) {
    const auto expect_key = [&](char before, std::string_view key) {
      cursor.expect(before);
      require_tidy(cursor.string() == key);
      cursor.expect(':');
    };
    cursor.items([&] {
      expect_key('{', "rank");
      require_tidy(cursor.whole_number() == id - first);
      expect_key(',', "token_bytes");
      const std::string token = from_base64(cursor.string());
      if (id < static_cast<std::uint64_t>(limit)) tokens.add(token, id);
      ++id;
      expect_key(',', "token_str");
      if (cursor.peek() == '"') {
        require_tidy(is_text(cursor.string()));
      } else {
        require_tidy(cursor.skip() == "null");
      }
      cursor.expect('}');
    });
  });
  require_tidy(id >= static_cast<std::uint64_t>(limit));
}

}  // namespace piecework
