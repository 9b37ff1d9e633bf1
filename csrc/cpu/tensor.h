// Checked views of torch tensors, read through Python so that no libtorch is linked.
#pragma once

#include <pybind11/gil_safe_call_once.h>
#include <pybind11/pybind11.h>

#include <array>
#include <string>
#include <type_traits>

#include "core/matrix.h"

namespace warfast {

namespace py = pybind11;

constexpr Index kAny = -1;  // a size that the tensor decides

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// What is looked up once, and never freed: Python may be gone by the time statics are destroyed.
struct Torch {
  py::module_ module = py::module_::import("torch");
  py::object tensor = module.attr("Tensor"), get_num_threads = module.attr("get_num_threads");
  py::object float32 = module.attr("float32"), float64 = module.attr("float64");
  py::object int64 = module.attr("int64"), boolean = module.attr("bool");
  py::str dtype{"dtype"}, shape{"shape"}, is_cpu{"is_cpu"}, is_contiguous{"is_contiguous"},
      data_ptr{"data_ptr"};

  static const Torch& get() {
    PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<Torch> storage;
    return storage.call_once_and_store_result([] { return Torch{}; }).get_stored();
  }

  template <class T>
  const py::object& dtype_of() const {
    if constexpr (std::is_same_v<T, float>) return float32;
    if constexpr (std::is_same_v<T, double>) return float64;
    if constexpr (std::is_same_v<T, Index>) return int64;
    if constexpr (std::is_same_v<T, bool>) return boolean;
  }
};

// A contiguous CPU tensor of T with the expected sizes. Anything else raises.
template <class T, std::size_t Rank>
struct Tensor {
  T* data;
  std::array<Index, Rank> sizes;

  Tensor(const char* name, py::handle tensor, std::array<Index, Rank> expected) {
    const Torch& torch = Torch::get();
    const auto refuse = [&](const std::string& reason) {
      throw py::value_error(name + (" must " + reason));
    };
    if (!py::isinstance(tensor, torch.tensor)) refuse("be a tensor");
    if (!torch.dtype_of<T>().is(py::object(tensor.attr(torch.dtype)))) {
      refuse("hold " + std::string(py::str(torch.dtype_of<T>())));
    }
    if (!py::bool_(tensor.attr(torch.is_cpu))) refuse("be on the CPU");
    if (!py::bool_(tensor.attr(torch.is_contiguous)())) refuse("be contiguous");

    const py::tuple shape = tensor.attr(torch.shape);
    if (shape.size() != Rank) refuse("have " + std::to_string(Rank) + " dimensions");
    bool empty = false;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      sizes[axis] = shape[axis].template cast<Index>();
      empty |= sizes[axis] == 0;
      if (expected[axis] != kAny && sizes[axis] != expected[axis]) {
        refuse("have size " + std::to_string(expected[axis]) + " in dimension " +
               std::to_string(axis) + ", not " + std::to_string(sizes[axis]));
      }
    }
    data = reinterpret_cast<T*>(tensor.attr(torch.data_ptr)().template cast<std::uintptr_t>());
    if (!data && !empty) refuse("have memory");
  }
};

}  // namespace warfast
