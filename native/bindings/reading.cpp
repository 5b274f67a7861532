// The quick readers of vocabulary files. Each returns None where the plain one in Python must take over.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "read/json_vocab.hpp"
#include "read/rank_file.hpp"
#include "read/untidy.hpp"

namespace piecework::python {
namespace {

// What `read` makes of the bytes of a buffer.
template <class Read>
auto if_tidy(nb::handle buffer, Read&& read) -> std::optional<decltype(read(std::string_view()))> {
  const Tables held = tables_of(buffer);
  try {
    return read(held.bytes);
  } catch (const Untidy&) {
  } catch (const Error&) {  // past a limit, or a merge without its token
  }
  return std::nullopt;
}

// The `StringTable` of the tokens that `read(bytes, builder)` adds.
template <class Read>
std::optional<nb::bytes> table_if_tidy(nb::handle buffer, Read&& read) {
  return if_tidy(buffer, [&](std::string_view bytes) {
    return compiled([&](TableWriter& writer) {
      StringTable::Builder tokens;
      read(bytes, tokens);
      require_tidy(tokens.write(writer));
    });
  });
}

auto spans_of_members(nb::handle buffer, const std::vector<std::string>& path) {
  return if_tidy(buffer, [&](std::string_view json) {
    const LongWork work(json.size());
    std::map<std::string, std::pair<std::size_t, std::size_t>> spans;
    for (const auto& [key, value] : find_members(json, path)) {
      const std::size_t begin = value.data() - json.data();
      spans[key] = {begin, begin + value.size()};
    }
    return spans;
  });
}

std::optional<std::pair<nb::bytes, nb::bytes>> pieces_and_scores(nb::handle buffer) {
  std::vector<double> scores;
  const auto table =
      table_if_tidy(buffer, [&](auto json, auto& tokens) { scores = read_pieces(json, tokens); });
  if (!table) return std::nullopt;
  return std::pair(*table, nb::bytes(scores.data(), scores.size() * sizeof(double)));
}

std::optional<nb::bytes> merges_by_id(nb::handle buffer, const StringTable& vocab,
                                      const std::string& prefix) {
  return if_tidy(buffer, [&](std::string_view json) {
    return compiled([&](TableWriter& writer) { writer.array(read_merges(json, vocab, prefix)); });
  });
}

}  // namespace

void bind_reading(nb::module_& module) {
  module.def("find_json_members", spans_of_members);
  module.def("read_tidy_ids", [](nb::handle json) { return table_if_tidy(json, read_ids); });
  module.def("read_tidy_pieces", pieces_and_scores);
  module.def("read_tidy_merges", merges_by_id);
  module.def("read_tidy_ranks", [](nb::handle file) { return table_if_tidy(file, read_ranks); });
  module.def("read_tidy_tekken", [](nb::handle buffer, Id first, Id limit) {
    return table_if_tidy(buffer,
                         [=](auto json, auto& tokens) { read_tekken_ranks(json, first, limit, tokens); });
  });
}

}  // namespace piecework::python
