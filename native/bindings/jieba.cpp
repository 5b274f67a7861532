#include "bindings/python.hpp"

namespace piecework::python {

void bind_jieba(nb::module_&) {}

}  // namespace piecework::python
