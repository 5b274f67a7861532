#include "bindings/python.hpp"

namespace piecework::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void*) {
  if (!thrown) hang();  // not an exception of C++, but the end of a thread that ran Python: see gil.hpp
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    constexpr const char* kClassOfKind[] = {"FileFormatError", "InputTypeError", "LimitError",
                                            "UnsupportedError", "UsageError"};
    const nb::object type = nb::module_::import_("piecework.errors").attr(kClassOfKind[error.kind]);
    const std::string_view message = error.what();
    const auto size = static_cast<Py_ssize_t>(message.size());
    PyErr_SetObject(type.ptr(), nb::steal(PyUnicode_DecodeUTF8(message.data(), size, "replace")).ptr());
  }
}

}  // namespace
}  // namespace piecework::python

NB_MODULE(_native, module) {
  using namespace piecework::python;
  module.doc() = "The loops that run per byte, per token or per vocabulary entry. Not a public interface.";
  module.attr("BUILD_ID") = PIECEWORK_BUILD_ID;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  bind_stages(module);
  bind_models(module);
  bind_reading(module);
  bind_sentencepiece(module);
  bind_gguf(module);
  bind_encoding(module);
  bind_history(module);
  bind_sentences(module);
  bind_templates(module);
  bind_splitting(module);
  bind_layout(module);
  bind_decoding(module);
  bind_stepping(module);
  bind_stopping(module);
  bind_jieba(module);
  bind_training(module);
}
