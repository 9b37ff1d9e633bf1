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

constexpr int kCpu = -1;
constexpr Index kAny = -1;  // a size that the tensor decides

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// What is looked up once, and never freed: Python may be gone by the time statics are destroyed.
struct Torch {
  py::module_ module = py::module_::import("torch");
  py::object tensor = module.attr("Tensor"), get_num_threads = module.attr("get_num_threads");
  py::object float16 = module.attr("float16"), bfloat16 = module.attr("bfloat16");
  py::object float32 = module.attr("float32"), float64 = module.attr("float64");
  py::object uint8 = module.attr("uint8"), int64 = module.attr("int64");
  py::object boolean = module.attr("bool");
  // Taken from the class, so that a subclass cannot answer in its place.
  py::object dtype = tensor.attr("dtype").attr("__get__");
  py::object is_cpu = tensor.attr("is_cpu").attr("__get__");
  py::object is_cuda = tensor.attr("is_cuda").attr("__get__"),
             get_device = tensor.attr("get_device");
  py::object size = tensor.attr("size"), numel = tensor.attr("numel");
  py::object is_contiguous = tensor.attr("is_contiguous"), data_ptr = tensor.attr("data_ptr");

  static const Torch& get() {
    PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<Torch> storage;
    return storage.call_once_and_store_result([] { return Torch{}; }).get_stored();
  }

  template <class T>
  const py::object& dtype_of() const {
    if constexpr (std::is_same_v<T, float>) return float32;
    if constexpr (std::is_same_v<T, double>) return float64;
    if constexpr (std::is_same_v<T, std::uint8_t>) return uint8;
    if constexpr (std::is_same_v<T, Index>) return int64;
    if constexpr (std::is_same_v<T, bool>) return boolean;
  }
};

// A contiguous tensor on `device` (a GPU's number, or kCpu), of any type and shape. Anything else
// raises.
struct Memory {
  const char* name;
  py::object dtype;
  Index count;
  void* address;

  Memory(int device, const char* name, py::handle tensor) : name(name) {
    const Torch& torch = Torch::get();
    if (!PyObject_TypeCheck(tensor.ptr(), reinterpret_cast<PyTypeObject*>(torch.tensor.ptr()))) {
      refuse("be a tensor");
    }
    if (device == kCpu) {
      if (!py::bool_(torch.is_cpu(tensor))) refuse("be on the CPU");
    } else if (!py::bool_(torch.is_cuda(tensor)) ||
               torch.get_device(tensor).cast<int>() != device) {
      refuse("be on cuda:" + std::to_string(device));
    }
    if (!py::bool_(torch.is_contiguous(tensor))) refuse("be contiguous");
    dtype = torch.dtype(tensor);
    count = torch.numel(tensor).cast<Index>();
    address = reinterpret_cast<void*>(torch.data_ptr(tensor).cast<std::uintptr_t>());
    if (!address && count > 0) refuse("have memory");
  }

  void require_type(const py::object& wanted) const {
    if (!dtype.is(wanted)) refuse("hold " + std::string(py::str(wanted)));
  }
  [[noreturn]] void refuse(const std::string& reason) const {
    throw py::value_error(name + (" must " + reason));
  }
};

// The same, of type T and with the expected sizes. If Batched, the first size stands for any number
// of leading dimensions.
template <class T, std::size_t Rank, bool Batched = false>
struct Tensor {
  T* data;
  std::array<Index, Rank> sizes;

  Tensor(int device, const char* name, py::handle tensor, std::array<Index, Rank> expected) {
    const Memory memory(device, name, tensor);
    memory.require_type(Torch::get().dtype_of<T>());
    data = static_cast<T*>(memory.address);
    const py::tuple shape = Torch::get().size(tensor);
    if (Batched ? shape.size() + 1 < Rank : shape.size() != Rank) {
      memory.refuse("have " + std::to_string(Rank - Batched) + " dimensions");
    }
    sizes.fill(1);
    const Index leading = Index(shape.size()) - Index{Rank};
    for (Index axis = 0; axis < Index(shape.size()); ++axis) {
      sizes[larger<Index>(0, axis - leading)] *= shape[axis].template cast<Index>();
    }
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      if (expected[axis] != kAny && sizes[axis] != expected[axis]) {
        memory.refuse("have size " + std::to_string(expected[axis]) + " in dimension " +
                      std::to_string(axis) + ", not " + std::to_string(sizes[axis]));
      }
    }
  }
};

// Calls f(float{}) or f(double{}), as the tensor holds.
template <class F>
void with_real_type(int device, const char* name, py::handle tensor, F f) {
  Memory(device, name, tensor).dtype.is(Torch::get().float64) ? f(double{}) : f(float{});
}

}  // namespace warfast
