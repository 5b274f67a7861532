// Reads a call's samples from Python, and hands its columns back as lists or in arrays.
#include "layout/layout.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

using Wanted = nb::typed<nb::dict, nb::str, nb::any>;  // columns, by the names that they go out under

using Row = Batch::Row;

bool is_sequence(PyObject* object) noexcept { return PyList_Check(object) || PyTuple_Check(object); }

std::span<PyObject*> items_of(PyObject* sequence) noexcept {
  return {PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

// A list of `make(index)`, which returns a new reference.
template <class Make>
nb::object make_list(std::size_t size, Make&& make) {
  nb::object list = owned(PyList_New(static_cast<Py_ssize_t>(size)));
  for (std::size_t i = 0; i < size; ++i) PyList_SET_ITEM(list.ptr(), i, make(i));
  return list;
}

void check_signals() {
  if (PyErr_CheckSignals() < 0) throw nb::python_error();
}

// Holds each string, so that the caller may change its lists while offsets are still to be asked for.
class HeldSamples : public Samples {
 public:
  HeldSamples(nb::handle inputs, bool as_words) {
    if (!is_sequence(inputs.ptr())) refuse(inputs.ptr(), "in a list");
    are_words = as_words;
    const nb::object held = held_still(inputs);
    const auto items = items_of(held.ptr());
    samples.reserve(items.size());
    sources.reserve(items.size());
    strings_.reserve(items.size());
    for (PyObject* item : items) add_sample(held_still(item).ptr());
  }

  std::size_t length = 0;  // of all sources together

 private:
  void add_sample(PyObject* item) {
    const bool is_pair =
        is_sequence(item) && items_of(item).size() == 2 && (!are_words || is_sequence(items_of(item)[0]));
    const std::size_t begin = sources.size();
    add_text(is_pair ? items_of(item)[0] : item);
    const std::size_t middle = sources.size();
    if (is_pair) add_text(items_of(item)[1]);
    samples.push_back({{begin, middle, sources.size()}, is_pair});
  }

  void add_text(PyObject* text) {
    if (!are_words) return add_string(text, "a str or a pair of them (words need is_split_into_words=True)");
    constexpr const char* kExpected = "a list of str or a pair of such lists, with is_split_into_words=True";
    if (!is_sequence(text)) refuse(text, kExpected);
    const nb::object words = held_still(text);
    for (PyObject* word : items_of(words.ptr())) add_string(word, kExpected);
  }

  void add_string(PyObject* text, const char* expected) {
    if (!PyUnicode_Check(text)) refuse(text, expected);
    length += sources.emplace_back(source_of(text)).length;
    strings_.push_back(nb::borrow(text));
  }

  [[noreturn]] void refuse(PyObject* found, const char* expected) const {
    throw Error(Error::kInputType, "Text " + std::to_string(samples.size()) + " must be " + expected +
                                       ". Found " + Py_TYPE(found)->tp_name + ".");
  }

  std::vector<nb::object> strings_;
};

// A new array of int64, from the caller's `allocate(shape)`.
class Array {
 public:
  Array(nb::handle allocate, const nb::tuple& shape) : object(call_python(allocate, shape)) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_WRITABLE) < 0) throw nb::python_error();
  }
  Array(const Array&) = delete;
  ~Array() { PyBuffer_Release(&view_); }

  std::int64_t* data() const noexcept { return static_cast<std::int64_t*>(view_.buf); }

  const nb::object object;

 private:
  Py_buffer view_;
};

PyObject* number_of(std::int64_t value) {
  return value <= INT32_MAX ? int_of(static_cast<Id>(value))
                            : owned(PyLong_FromLongLong(value)).release().ptr();
}

void require(const Batch& batch, Column column) {
  if (!batch.has(column)) throw Error(Error::kUsage, "This batch was encoded with too little detail.");
}

Buffer<std::int64_t> row_values(const Batch& batch, Column column, const Row& row) {
  Buffer<std::int64_t> values;
  values.resize(batch.width(row) * (column == Column::kOffsets ? 2 : 1));
  batch.fill(column, row, values.data());
  return values;
}

nb::bytes row_bytes(const Batch& batch, Column column, const Row& row) {
  const Buffer<std::int64_t> values = row_values(batch, column, row);
  Buffer<std::int32_t> narrow;
  std::transform(values.begin(), values.end(), narrow.room(values.size()),
                 [](std::int64_t value) { return static_cast<std::int32_t>(value); });
  return nb::bytes(narrow.data(), values.size() * sizeof(std::int32_t));
}

nb::object row_list(const Batch& batch, Column column, const Row& row) {
  const std::size_t width = batch.width(row);
  const Buffer<std::int64_t> values = row_values(batch, column, row);
  if (column == Column::kOffsets) {
    return make_list(width, [&](std::size_t i) {
      const nb::object begin = nb::steal(number_of(values[2 * i])),
                       end = nb::steal(number_of(values[2 * i + 1]));
      nb::object span = owned(PyTuple_Pack(2, begin.ptr(), end.ptr()));
      PyObject_GC_UnTrack(span.ptr());  // it holds ints only, so the collector need not visit it
      return span.release().ptr();
    });
  }
  const bool has_none = column == Column::kWords || column == Column::kSequences;
  return make_list(width, [&](std::size_t i) {
    return has_none && values[i] < 0 ? Py_NewRef(Py_None) : int_of(static_cast<Id>(values[i]));
  });
}

nb::object column_lists(const Batch& batch, Column column) {
  return make_list(batch.rows().size(), [&](std::size_t index) {
    check_signals();
    return row_list(batch, column, batch.rows()[index]).release().ptr();
  });
}

bool is_rectangular(const Batch& batch) {
  return std::ranges::all_of(
      batch.rows(), [&](const Row& row) { return batch.width(row) == batch.width(batch.rows()[0]); });
}

nb::object column_array(const Batch& batch, Column column, nb::handle allocate) {
  const std::size_t count = batch.rows().size(), width = count ? batch.width(batch.rows()[0]) : 0;
  const bool is_offsets = column == Column::kOffsets;
  const Array array(allocate, is_offsets ? nb::make_tuple(count, width, 2) : nb::make_tuple(count, width));
  const std::size_t step = is_offsets ? 2 * width : width;
  for (std::size_t index = 0; index < count; ++index) {
    if (index % 256 == 255) check_signals();
    batch.fill(column, batch.rows()[index], array.data() + index * step);
  }
  return array.object;
}

// `wanted` maps names to columns. The result maps them to `make(column)`.
template <class Make>
nb::typed<nb::dict, nb::str, nb::any> named_columns(const Batch& batch, const Wanted& wanted, Make&& make) {
  nb::dict columns;
  for (const auto [name, value] : wanted) {
    const auto column = nb::cast<Column>(value);
    require(batch, column);
    columns[name] = make(column);
  }
  return columns;
}

template <class Field>
nb::typed<nb::list, int> per_row(const Batch& batch, Field&& field) {
  return nb::borrow<nb::list>(make_list(batch.rows().size(), [&](std::size_t index) {
    return number_of(static_cast<std::int64_t>(field(batch.rows()[index])));
  }));
}

nb::object array_of_lists(const nb::typed<nb::list, nb::any>& lists, nb::handle allocate) {
  const nb::tuple rows(lists);  // `allocate` runs Python, and another thread may then change the list
  if (rows.size() == 0 || !PyList_Check(rows[0].ptr())) return nb::none();
  const std::size_t width = items_of(rows[0].ptr()).size();
  const Array array(allocate, nb::make_tuple(rows.size(), width));
  std::int64_t* to = array.data();
  for (const nb::handle row : rows) {
    const nb::ft_object_guard lock(row);
    if (!PyList_Check(row.ptr()) || items_of(row.ptr()).size() != width) return nb::none();
    for (PyObject* item : items_of(row.ptr())) {
      int overflow = !PyLong_CheckExact(item);
      if (!overflow) *to++ = PyLong_AsLongLongAndOverflow(item, &overflow);
      if (overflow) return nb::none();
    }
  }
  return array.object;
}

void bind_options(nb::module_& module) {
  nb::class_<Truncation> truncation(module, "Truncation");
  nb::enum_<Truncation::Strategy>(truncation, "Strategy")
      .value("LONGEST_FIRST", Truncation::kLongestFirst)
      .value("ONLY_FIRST", Truncation::kOnlyFirst)
      .value("ONLY_SECOND", Truncation::kOnlySecond);
  truncation
      .def(nb::init<std::size_t, Truncation::Strategy, bool, bool, bool, std::size_t>(), "max_length"_a,
           "strategy"_a, "from_left"_a, "odd_to_first"_a, "overflow"_a, "stride"_a)
      .def("keep", &Truncation::keep, "lengths"_a, "room"_a);
  nb::class_<Padding>(module, "Padding")
      .def(nb::init<std::optional<std::size_t>, std::size_t, bool, Id, Id>(), "length"_a.none(), "multiple"_a,
           "on_left"_a, "id"_a, "type_id"_a)
      .def("width", &Padding::width, "longest"_a, "rows"_a);
  nb::class_<Part>(module, "Part")
      .def(nb::init<int, Id, Id, Id>(), "sequence"_a, "id"_a, "type_id"_a, "later_type_id"_a);
  nb::class_<Trimmer>(module, "Trimmer")
      .def(
          "__init__",
          [](Trimmer* self, const nb::typed<nb::list, nb::str>& tokens, const std::vector<Id>& spelled,
             const std::string& spaces, std::vector<bool> passes, bool spares_inserted) {
            std::vector<std::string> strings;
            for (const nb::handle token : tokens) strings.push_back(bytes_of(token));
            new (self) Trimmer(strings, spelled, spaces, std::move(passes), spares_inserted);
          },
          "tokens"_a, "spelled"_a, "spaces"_a, "passes"_a, "spares_inserted"_a)
      .def("needs_spellings", &Trimmer::needs_spellings, "rows"_a)
      .def(
          "trim",
          [](const Trimmer& self, Rows& rows, std::size_t markers) {
            const LongWork work(rows.ids.size());
            self.trim(rows, markers);
          },
          "rows"_a, "markers"_a);
}

void bind_batch(nb::module_& module) {
  nb::enum_<Column>(module, "Column")
      .value("IDS", Column::kIds)
      .value("TYPE_IDS", Column::kTypeIds)
      .value("ATTENTION", Column::kAttention)
      .value("SPECIAL", Column::kSpecial)
      .value("POSITIONS", Column::kPositions)
      .value("SEQUENCES", Column::kSequences)
      .value("OFFSETS", Column::kOffsets)
      .value("WORDS", Column::kWords);
  nb::class_<Batch>(module, "Batch")
      .def("__len__", [](const Batch& self) { return self.rows().size(); })
      .def_prop_ro("detail", &Batch::detail)
      .def("longest", &Batch::longest)
      .def("is_pair", [](const Batch& self, std::size_t row) { return self.rows().at(row).is_pair; })
      .def("samples",
           [](const Batch& self) { return per_row(self, [](const Row& row) { return row.sample; }); })
      .def(
          "lengths",
          [](const Batch& self, bool padded) {
            return per_row(self, [&](const Row& row) { return padded ? self.width(row) : row.length; });
          },
          "padded"_a)
      .def("row",
           [](const Batch& self, const Wanted& wanted, std::size_t index) {
             const Row& row = self.rows().at(index);
             return named_columns(self, wanted, [&](Column column) { return row_list(self, column, row); });
           })
      .def(
          "packed_row",
          [](const Batch& self, const Wanted& wanted, std::size_t index) {
            const Row& row = self.rows().at(index);
            return named_columns(self, wanted, [&](Column column) { return row_bytes(self, column, row); });
          },
          "As `row`, but each column is the bytes of int32 values.")
      .def("lists",
           [](const Batch& self, const Wanted& wanted) {
             return named_columns(self, wanted, [&](Column column) { return column_lists(self, column); });
           })
      .def(
          "arrays",
          [](const Batch& self, const Wanted& wanted, nb::handle allocate) {
            if (!is_rectangular(self)) return nb::typed<nb::dict, nb::str, nb::any>(nb::dict());
            return named_columns(self, wanted,
                                 [&](Column column) { return column_array(self, column, allocate); });
          },
          "Fill arrays from `allocate(shape)`, which must hold int64. Empty if the rows differ in length.")
      .def("spellings", [](const Batch& self, std::size_t row) {
        nb::dict found;
        for (const auto& [position, text] : self.spellings(self.rows().at(row))) {
          found[nb::int_(position)] = str_of(text);
        }
        return nb::typed<nb::dict, int, nb::str>(found);
      });
}

}  // namespace

void bind_layout(nb::module_& module) {
  bind_options(module);
  bind_batch(module);
  nb::class_<HeldSamples>(module, "Samples").def(nb::init<nb::handle, bool>());
  nb::class_<Layout>(module, "Layout")
      .def(nb::init<std::vector<Part>, std::vector<Part>, std::optional<Truncation>, std::optional<Padding>,
                    std::size_t>(),
           "single"_a, "pair"_a, "truncation"_a.none(), "padding"_a.none(), "threads"_a)
      .def(
          "encode",
          [](const Layout& self, const Encoder& encoder, const HeldSamples& samples, Detail detail,
             const Trimmer* trimmer, const History* history) {
            const LongWork work(samples.length);
            return Batch(self, encoder, samples, detail, trimmer, history);
          },
          "encoder"_a, "samples"_a, "detail"_a, "trimmer"_a.none(), "history"_a = nb::none(),
          nb::keep_alive<0, 1>(), nb::keep_alive<0, 5>())
      .def(
          "arrange",
          [](const Layout& self, const std::vector<std::vector<Id>>& texts) { return Batch(self, texts); },
          nb::keep_alive<0, 1>());
  module.def(
      "array_of_lists", &array_of_lists, "lists"_a, "allocate"_a,
      "Copy equally long lists of int into `allocate(shape)`, which must hold int64. Else return None.");
}

}  // namespace piecework::python
