// The encoder, and what goes into and comes out of it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "pipeline/encoder.hpp"
#include "simd/kernels.hpp"

namespace piecework::python {
namespace {

using Ids = std::vector<Id>;

template <class T>
using Array = nb::ndarray<nb::numpy, T>;

// A view that keeps its `Rows` alive.
template <class T, class Item>
Array<T> view_of(Buffer<Item>& items) {
  constexpr std::size_t kWidth = sizeof(Item) / sizeof(T);
  const std::size_t shape[] = {items.size(), kWidth};
  if (!items.data()) items.room(1);  // NumPy takes a null pointer for "allocate"
  return Array<T>(items.data(), kWidth == 1 ? 1 : 2, shape);
}

void bind_rows(nb::module_& module) {
  nb::enum_<Detail>(module, "Detail", nb::is_arithmetic())
      .value("IDS", Detail::kIds)
      .value("SPANS", Detail::kSpans)
      .value("WORDS", Detail::kWords)
      .value("SPELLINGS", Detail::kSpellings);
  nb::class_<Rows>(module, "Rows")
      .def_prop_ro("ids", [](Rows& rows) { return view_of<Id>(rows.ids); })
      .def_prop_ro("bounds", [](Rows& rows) { return view_of<std::int64_t>(rows.bounds); })
      .def_prop_ro("spans", [](Rows& rows) { return view_of<std::int32_t>(rows.spans); })
      .def_prop_ro("words", [](Rows& rows) { return view_of<std::int32_t>(rows.words); })
      .def_prop_ro("spellings", [](const Rows& rows) {
        nb::typed<nb::dict, int, nb::str> spellings;
        for (const auto& [token, text] : rows.spellings) spellings[nb::int_(token)] = str_of(text);
        return spellings;
      });
}

nb::typed<nb::list, int> encode(const Encoder& encoder, nb::handle text) {
  const Source source = source_of(text);
  std::optional<LongWork> work(source.length);
  return encoder.with_ids(source, {}, [&](std::span<const Id> ids) {
    work.reset();
    return list_of(ids);
  });
}

std::size_t count(const Encoder& encoder, nb::handle text) {
  const Source source = source_of(text);
  const LongWork work(source.length);
  return encoder.with_ids(source, {}, [](std::span<const Id> ids) { return ids.size(); });
}

Rows encode_rows(const Encoder& encoder, const Texts& texts, Detail detail, std::size_t threads,
                 std::optional<std::size_t> enough, bool from_end, const Ids& before, const Ids& after) {
  const LongWork work(texts.length);
  return encoder.encode(texts.sources,
                        {detail, threads, enough.value_or(EncodeOptions{}.enough), from_end, before, after});
}

nb::str joined_words(const Encoder& encoder, nb::handle text) {
  std::string joined;
  encoder.for_each_word(source_of(text), [&](std::string_view word) { joined += word; });
  return str_of(joined);
}

}  // namespace

void bind_encoding(nb::module_& module) {
  module.attr("KERNELS") = simd::active.name;
  bind_rows(module);
  nb::class_<Texts>(module, "Texts")
      .def(nb::init<nb::handle>(), "strings"_a.none())
      .def_static("from_utf8",
                  [](nb::handle data,
                     nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu> offsets) {
                    return Texts(data, {offsets.data(), offsets.size()});
                  })
      .def("__len__", [](const Texts& texts) { return texts.sources.size(); });
  nb::class_<Restarts>(module, "Restarts")
      .def(nb::init<bool, bool, bool, bool>(), "before_space"_a = false, "before_chinese_stop"_a = false,
           "for_spans"_a = true, "inside_words"_a = false)
      .def_ro("before_space", &Restarts::before_space)
      .def_ro("before_chinese_stop", &Restarts::before_chinese_stop);
  nb::class_<Encoder>(module, "Encoder")
      .def(nb::init<StagePtr, StagePtr, Restarts>(), "fast"_a, "plain"_a, "restarts"_a)
      .def("encode", encode, "text"_a.none())
      .def("count", count, "text"_a.none())
      .def("encode_rows", encode_rows, "texts"_a, "detail"_a = Detail::kIds, "threads"_a = 1,
           "enough"_a = nb::none(), "from_end"_a = false, "before"_a = nb::tuple(), "after"_a = nb::tuple())
      .def("joined_words", joined_words, "text"_a.none());
}

}  // namespace piecework::python
