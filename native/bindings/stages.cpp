#include "bindings/python.hpp"

namespace piecework::python {

void bind_stages(nb::module_&) {}

}  // namespace piecework::python
