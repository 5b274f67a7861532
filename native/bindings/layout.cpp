#include "bindings/python.hpp"

namespace piecework::python {

void bind_layout(nb::module_&) {}

}  // namespace piecework::python
