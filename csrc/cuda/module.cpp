// warfast._cuda: checks each call's tensors and queues a kernel on PyTorch's current stream.
#include <vector>

#include "bindings/networks.h"
#include "cuda/kernels.h"

namespace warfast::cuda {
namespace {

struct Gpu {
  int device;
  py::function current_stream;  // returns its handle as a number
  py::function new_bytes;       // returns a tensor of that many bytes

  void launch(const Job& job) const {
    // PyTorch reuses freed memory only for later work on the same stream.
    std::vector<py::object> workspaces;
    const auto allocate = [&](std::size_t bytes) {
      return Memory(device, "a workspace", workspaces.emplace_back(new_bytes(bytes))).address;
    };
    const auto stream = current_stream().cast<std::uintptr_t>();
    run_job(job, {device, reinterpret_cast<void*>(stream), allocate});
  }
};

}  // namespace

PYBIND11_MODULE(WARFAST_MODULE, module) {
  bind_networks(py::class_<Gpu>(module, "Gpu").def(py::init<int, py::function, py::function>()));
  module.def("obstacle", obstacle);
}

}  // namespace warfast::cuda
