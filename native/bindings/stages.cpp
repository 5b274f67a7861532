#include <nanobind/stl/string_view.h>

#include "bindings/python.hpp"
#include "pipeline/cutter.hpp"
#include "text/char_set.hpp"

namespace piecework::python {

void bind_stages(nb::module_& module) {
  nb::class_<CharSet>(module, "CharSet").def(nb::init<std::string_view>());
  nb::class_<CharMap>(module, "CharMap").def(nb::init<std::string_view>());
  nb::class_<Cutter>(module, "Cutter");
}

}  // namespace piecework::python
