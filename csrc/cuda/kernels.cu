#include "cuda/bjorck.cuh"
#include "cuda/committee.cuh"
#include "cuda/critic.cuh"

namespace warfast::cuda {
namespace {

// The current device is shared with PyTorch, so it is put back.
class OnDevice {
 public:
  explicit OnDevice(int device) {
    check(cudaGetDevice(&previous));
    check(cudaSetDevice(device));
  }
  ~OnDevice() { cudaSetDevice(previous); }

 private:
  int previous;
};

}  // namespace

void run_job(const Job& job, const Run& run) {
  const OnDevice guard(run.device);
  std::visit([&](const auto& one) { execute(one, run); }, job);
}

std::string obstacle(int device) try {
  const OnDevice guard(device);
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel<EvaluateCritic>));
  return "";
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace warfast::cuda
