#include "bindings/python.hpp"

namespace piecework::python {
namespace {

std::string type_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace

Source source_of(nb::handle text) {
  PyObject* object = text.ptr();
  if (!PyUnicode_Check(object)) throw Error(Error::kInputType, "Expected a str, got " + type_of(text) + ".");
#if PY_VERSION_HEX < 0x030C0000
  if (PyUnicode_READY(object) < 0) throw nb::python_error();
#endif
  const auto kind = PyUnicode_KIND(object);
  const auto encoding = PyUnicode_IS_ASCII(object)     ? Source::kAscii
                        : kind == PyUnicode_1BYTE_KIND ? Source::kLatin1
                        : kind == PyUnicode_2BYTE_KIND ? Source::kUcs2
                                                       : Source::kUcs4;
  return {PyUnicode_DATA(object), static_cast<std::size_t>(PyUnicode_GET_LENGTH(object)), encoding};
}

std::string bytes_of(nb::handle text) {
  if (PyBytes_Check(text.ptr())) {
    return {PyBytes_AS_STRING(text.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(text.ptr()))};
  }
  TextBuffer buffer;
  return std::string(source_of(text).to_utf8(buffer));
}

nb::str str_of(std::string_view utf8) {
  const auto size = static_cast<Py_ssize_t>(utf8.size());
  return nb::steal<nb::str>(checked(PyUnicode_DecodeUTF8(utf8.data(), size, "surrogatepass")));
}

Tables tables_of(nb::handle buffer) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(buffer.ptr(), view.get(), PyBUF_SIMPLE) < 0) throw nb::python_error();
  const std::string_view bytes(static_cast<const char*>(view->buf), view->len);
  const auto release = [](Py_buffer* held) {
    if (WithGil::is_possible()) {
      const WithGil gil;
      hanging_at_exit([&] { PyBuffer_Release(held); });  // unmapping a file gives up the GIL
    }
    delete held;
  };
  return {bytes, std::shared_ptr<Py_buffer>(view.release(), release)};
}

// A tuple, because another thread could empty a list while the GIL is released.
Texts::Texts(nb::handle strings) : strings_(owned(PySequence_Tuple(strings.ptr()))) {
  sources.reserve(nb::len(strings_));
  for (const nb::handle text : nb::borrow<nb::tuple>(strings_)) {
    if (!PyUnicode_Check(text.ptr())) {
      throw Error(Error::kInputType,
                  "Text " + std::to_string(sources.size()) + " must be a str, not " + type_of(text) + ".");
    }
    length += sources.emplace_back(source_of(text)).length;
  }
}

Texts::Texts(nb::handle data, std::span<const std::int64_t> offsets) : data_(tables_of(data)) {
  const Source whole{data_.bytes.data(), data_.bytes.size(), Source::kUtf8};
  sources.reserve(offsets.size());
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::int64_t begin = offsets[i - 1], end = offsets[i];
    if (begin < 0 || end < begin || static_cast<std::size_t>(end) > whole.length) {
      throw Error(Error::kUsage, "Text " + std::to_string(i - 1) + " lies outside its column's data.");
    }
    length += sources.emplace_back(whole.slice(begin, end)).length;
  }
}

LongWork::LongWork(std::size_t size) {
  if (size < kLeastSize) return;
  released_.emplace();
  interrupts_.emplace([] {
    const WithGil gil;
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
  });
}

}  // namespace piecework::python
