#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "base/borrowed.hpp"
#include "bindings/python.hpp"
#include "chunk/boundaries.hpp"
#include "decode/fast_decoding.hpp"
#include "decode/stream.hpp"

namespace piecework::python {
namespace {

using namespace decode;

// A number that is no possible id becomes `kNoId`, which is unknown to every vocabulary.
template <class Integer>
Id to_id(Integer number) noexcept {
  return std::in_range<Id>(number) ? static_cast<Id>(number) : kNoId;
}

// Reads an int of one internal digit without a call, which is most of the cost of decoding a list.
bool read_small_int(PyObject* object, Id& id) noexcept {
  if (const std::size_t value = value_if_shared(object); value < kSharedInts)
    return id = static_cast<Id>(value), true;
  if (!PyLong_CheckExact(object)) return false;
  auto* number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (!PyUnstable_Long_IsCompact(number)) return false;
  id = to_id(PyUnstable_Long_CompactValue(number));
#else
  if (Py_SIZE(object) != 1) [[unlikely]] {
    id = 0;
    return Py_SIZE(object) == 0;
  }
  id = static_cast<Id>(number->ob_digit[0]);
#endif
  return true;
}

Id read_any_int(nb::object item, std::size_t place) {
  const nb::object number = nb::steal(hanging_at_exit([&] { return PyNumber_Index(item.ptr()); }));
  if (!number.is_valid()) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
    PyErr_Clear();
    throw Error(Error::kInputType, "Ids must be integers, but item " + std::to_string(place) +
                                       " is of type " + Py_TYPE(item.ptr())->tp_name + ".");
  }
  int overflow = 0;
  return to_id(PyLong_AsLongLongAndOverflow(number.ptr(), &overflow));  // -1 on overflow
}

void read_list(PyObject* list, Buffer<Id>& ids) {
  const nb::ft_object_guard lock(list);
  constexpr std::size_t kLookAhead = 32;  // the ints lie all over the heap
  // An item's `__index__` can change the list, so its size is read again after each such call.
  for (std::size_t size; ids.size() < (size = PyList_GET_SIZE(list));) {
    std::size_t done = ids.size();
    PyObject* const* const items = PySequence_Fast_ITEMS(list);
    ids.resize(size);
    Id* const to = ids.data();
    // The processor does not fetch ahead of its own accord until a short list is over.
    for (std::size_t at = done; at < std::min<std::size_t>(size, 512); at += 8) prefetch(items + at);
    for (; done + kLookAhead < size && read_small_int(items[done], to[done]); ++done) {
      prefetch(reinterpret_cast<char*>(items[done + kLookAhead]) + sizeof(PyObject));
    }
    while (done < size && read_small_int(items[done], to[done])) ++done;
    ids.resize(done);
    if (done < size) ids.push_back(read_any_int(nb::borrow(items[done]), done));
  }
}

template <class Integer>
bool read_items(const Py_buffer& view, char code, Buffer<Id>& ids) {
  const std::string_view codes = std::is_signed_v<Integer> ? "hilq" : "HILQ";
  if (view.itemsize != sizeof(Integer) || codes.find(code) == std::string_view::npos) return false;
  const Py_ssize_t size = view.shape[0], stride = view.strides ? view.strides[0] : view.itemsize;
  const char* const items = static_cast<const char*>(view.buf);
  ids.resize(size);
  for (Py_ssize_t i = 0; i < size; ++i) ids[i] = to_id(load<Integer>(items + i * stride));
  return true;
}

// False unless `array` is a row of one of the integer types that ids are kept in.
bool read_array(PyObject* array, Buffer<Id>& ids) {
  Py_buffer view;
  if (!PyObject_CheckBuffer(array) || PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO) < 0) {
    PyErr_Clear();
    return false;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&view, PyBuffer_Release);
  if (view.ndim != 1 || !view.format || std::strlen(view.format) != 1) return false;
  const char code = *view.format;
  return read_items<std::int64_t>(view, code, ids) || read_items<std::int32_t>(view, code, ids) ||
         read_items<std::uint32_t>(view, code, ids) || read_items<std::uint16_t>(view, code, ids);
}

Buffer<Id> ids_of(nb::handle sequence, Buffer<Id> ids = {}) {
  ids.clear();
  if (PyList_Check(sequence.ptr())) {
    read_list(sequence.ptr(), ids);
  } else if (!read_array(sequence.ptr(), ids)) {
    read_list(listed(sequence).ptr(), ids);
  }
  return ids;
}

nb::str to_str(const WideText& text) {
  const auto size = static_cast<Py_ssize_t>(text.units.size());
  if (size == 0) return nb::str("");
  int little_endian = -1;
  PyObject* made = text.has_pairs()
                       ? PyUnicode_DecodeUTF16(reinterpret_cast<const char*>(text.units.data()), 2 * size,
                                               nullptr, &little_endian)
                       : PyUnicode_FromKindAndData(PyUnicode_2BYTE_KIND, text.units.data(), size);
  return nb::steal<nb::str>(checked(made));
}

nb::str decode_ids(const Decoder& decoder, nb::handle sequence, const Options& options, bool plainly) {
  Borrowed<Buffer<Id>> room;
  Buffer<Id>& ids = room;
  ids = ids_of(sequence, std::move(ids));
  Borrowed<WideText> text;
  bool is_fast;
  std::string plain;
  {
    const LongWork work(ids.size() / 8);  // an id takes far less time than a character of text
    is_fast = !plainly && decode_fast(decoder, ids, options, text);
    if (!is_fast) {
      Stream stream(decoder, options);
      stream.push(ids);
      stream.finish();
      plain = stream.take();
    }
  }
  return is_fast ? to_str(text) : str_of(plain);
}

nb::object as_sequence(nb::handle ids) {
  const nb::object function = nb::module_::import_("piecework.arguments").attr("as_sequence");
  return call_python(function, ids);
}

// Takes whatever `as_sequence` does.
nb::str push(Stream& stream, nb::handle ids) {
  Id id;
  if (!read_small_int(ids.ptr(), id)) {
    stream.push(ids_of(PyList_CheckExact(ids.ptr()) ? nb::borrow(ids) : as_sequence(ids)));
  } else if (const Slot* slot = stream.slot_if_steady(id)) {
    PyObject* made = PyUnicode_FromKindAndData(PyUnicode_2BYTE_KIND, slot->units, slot->size);
    return nb::steal<nb::str>(checked(made));
  } else {
    stream.push(id);
  }
  return str_of(stream.take());
}

nb::str run_stages(std::span<const StageMaker> stages, const nb::list& tokens) {
  std::vector<std::string> strings;
  for (const nb::handle token : tokens) strings.push_back(bytes_of(token));
  return str_of(Chain(stages).run(strings));
}

// Stages are made and run without the GIL, so they share the function and never count references to it.
StageMaker call_back(nb::callable function) {
  const auto shared = std::make_shared<nb::callable>(std::move(function));
  return stages::rewrite([shared](std::string_view token) {
    const WithGil gil;
    return bytes_of(call_python(*shared, str_of(token)));
  });
}

void bind_stage_makers(nb::module_& module) {
  using Text = const nb::str&;
  nb::class_<Trim>(module, "Trim").def(nb::init<std::shared_ptr<const CharSet>, std::size_t, std::size_t>());
  nb::class_<ChineseClasses>(module, "ChineseClasses")
      .def(nb::init<const CharSet&, const CharSet&, const CharSet&, const CharSet&>(), "ideograph"_a,
           "punctuation"_a, "no_space_after"_a, "digit"_a);
  nb::enum_<LeadingSpace>(module, "LeadingSpace")
      .value("KEPT", LeadingSpace::kKept)
      .value("FIRST_DROPPED", LeadingSpace::kFirstDropped)
      .value("DROPPED_UNTIL_TEXT", LeadingSpace::kDroppedUntilText);
  nb::class_<StageMaker>(module, "DecodeStage")
      .def_static("byte_alphabet", stages::byte_alphabet)
      .def_static("byte_fallback", stages::byte_fallback)
      .def_static("chinese_passes", stages::chinese_passes)
      .def_static("chinese_spaces", stages::chinese_spaces)
      .def_static("ctc",
                  [](Text pad, Text delimiter, bool cleans_up) {
                    return stages::ctc(bytes_of(pad), bytes_of(delimiter), cleans_up);
                  })
      .def_static("fuse", stages::fuse)
      .def_static("metaspace", [](Text mark, bool drops) { return stages::metaspace(bytes_of(mark), drops); })
      .def_static("repair_utf8", stages::repair_utf8)
      .def_static("replace", [](Text from, Text to) { return stages::replace(bytes_of(from), bytes_of(to)); })
      .def_static("rewrite",
                  [](nb::typed<nb::callable, nb::str(nb::str)> function) { return call_back(function); })
      .def_static("sentencepiece", stages::sentencepiece)
      .def_static("spaces", stages::spaces)
      .def_static("strip", stages::strip)
      .def_static("suffix", [](Text suffix) { return stages::suffix(bytes_of(suffix)); })
      .def_static("word_piece", [](Text prefix, bool cleans_up) {
        return stages::word_piece(bytes_of(prefix), cleans_up);
      });

  nb::enum_<Shortcut::Kind>(module, "ShortcutKind")
      .value("FIRST_DIFFERS", Shortcut::kFirstDiffers)
      .value("LAST_DIFFERS", Shortcut::kLastDiffers)
      .value("BYTES", Shortcut::kBytes)
      .value("BYTE_FALLBACK", Shortcut::kByteFallback)
      .value("CHINESE", Shortcut::kChinese)
      .value("SENTENCEPIECE", Shortcut::kSentencePiece)
      .value("TRIMMED_SENTENCEPIECE", Shortcut::kTrimmedSentencePiece);
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<Shortcut::Kind, std::vector<StageMaker>, std::optional<Trim>,
                    std::shared_ptr<const ChineseClasses>>(),
           "kind"_a, "head"_a, "trim"_a = nb::none(), "chinese"_a = nb::none());
}

nb::bytes build_token_table(const nb::typed<nb::iterable, nb::any>& tokens,
                            const std::optional<Shortcut>& shortcut) {
  std::vector<std::optional<std::string>> strings;
  for (const nb::handle token : listed(tokens)) {
    strings.emplace_back();
    if (!token.is_none()) strings.back() = bytes_of(token);
  }
  TableWriter writer;
  {
    const LongWork work(strings.size());
    TokenTable::build(strings, shortcut, writer);
  }
  return to_bytes(writer);
}

void make_decoder(Decoder* self, nb::handle model, nb::handle added,
                  const std::vector<std::tuple<Id, bool, bool>>& roles, std::vector<StageMaker> stages,
                  std::optional<Shortcut> shortcut) {
  std::vector<AddedRole> added_roles;
  for (const auto& [id, is_skippable, stands_alone] : roles)
    added_roles.push_back({id, is_skippable, stands_alone});
  new (self) Decoder{{TokenTable(tables_of(model)), TokenTable(tables_of(added)), std::move(added_roles)},
                     std::move(stages),
                     std::move(shortcut)};
}

nb::bytes rank_boundaries(nb::handle text) {
  const Source source = source_of(text);
  nb::bytes ranks(static_cast<const void*>(nullptr), source.length);
  const std::span content(reinterpret_cast<chunk::Rank*>(PyBytes_AS_STRING(ranks.ptr())), source.length);
  {
    const LongWork work(source.length);
    chunk::rank_boundaries(source, content);
  }
  return ranks;
}

}  // namespace

void bind_decoding(nb::module_& module) {
  module.def("rank_boundaries", rank_boundaries);
  module.attr("NO_BOUNDARY") = static_cast<int>(chunk::kNoBoundary);
  bind_stage_makers(module);
  module.def("build_token_table", build_token_table, "tokens"_a, "shortcut"_a.none());
  module.def("clean_up", [](const nb::str& text) {
    return str_of(Chain(stages::clean_up()).run(std::array{bytes_of(text)}));
  });

  nb::class_<Decoder>(module, "Decoder")
      .def("__init__", make_decoder, "model"_a, "added"_a, "roles"_a, "stages"_a, "shortcut"_a.none())
      .def("decode", [](const Decoder& self, nb::handle ids, bool skips, bool cleans_up, bool spaces,
                        bool plainly) { return decode_ids(self, ids, {skips, cleans_up, spaces}, plainly); })
      .def("decode_bytes",
           [](const Decoder& self, nb::handle ids) -> std::optional<nb::bytes> {
             const auto bytes = decode_bytes(self, ids_of(ids));
             if (!bytes) return {};
             return nb::bytes(bytes->data(), bytes->size());
           })
      .def("decode_tokens", [](const Decoder& self, const nb::typed<nb::list, nb::any>& tokens) {
        return run_stages(self.stages, tokens);
      });

  nb::class_<Stream>(module, "DecodeStream")
      .def(
          "__init__",
          [](Stream* self, const Decoder& decoder, bool skips, bool cleans_up, bool spaces) {
            new (self) Stream(decoder, {skips, cleans_up, spaces});
          },
          nb::keep_alive<1, 2>())
      .def("push", push, "token_ids"_a.none(), nb::lock_self())
      .def(
          "flush",
          [](Stream& self) {
            self.finish();
            return str_of(self.take());
          },
          nb::lock_self());
}

}  // namespace piecework::python
