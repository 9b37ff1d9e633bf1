#include "cuda/kernels.h"

#include "cuda/launch.cuh"

namespace warfast::cuda {
namespace {

// The device can run this if it can run the others.
__global__ void nothing() {}

}  // namespace

void run_job(const Job& job, const Run& run) {
  check(cudaSetDevice(run.device));
  std::visit([&](const auto& one) { execute(one, run); }, job);
}

std::string obstacle(int device) try {
  check(cudaSetDevice(device));
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, nothing));
  return "";
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace warfast::cuda
