// The memory of conversations.
#include "chat/history.hpp"

#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

nb::typed<nb::list, int> encode(const History& history, nb::handle text, const std::vector<Id>& before,
                                const std::vector<Id>& after) {
  const Source source = source_of(text);
  const EncodeOptions options{.before = before, .after = after};
  std::optional<LongWork> work(source.length);
  const auto to_list = [&](std::span<const Id> ids) {
    work.reset();
    return list_of(ids);
  };
  const std::optional<Rows> rows = history.encode({&source, 1}, options);
  return rows ? to_list(rows->ids) : history.encoder().with_ids(source, options, to_list);
}

}  // namespace

void bind_history(nb::module_& module) {
  module.attr("LEAST_HISTORY") = History::kLeastLength;
  nb::class_<History>(module, "History")
      .def(
          "__init__",
          [](History* self, const Encoder& encoder, const Strings& tokens, std::vector<bool> opens_turn,
             std::size_t most_bytes) {
            new (self) History(encoder, all_bytes_of(tokens), std::move(opens_turn), most_bytes);
          },
          "encoder"_a, "tokens"_a, "opens_turn"_a, "most_bytes"_a, nb::keep_alive<1, 2>())
      .def("encode", encode)
      .def_prop_ro("bytes", &History::bytes);
}

}  // namespace piecework::python
