#include "cuda/bjorck.cuh"
#include "cuda/committee.cuh"
#include "cuda/critic.cuh"

namespace warfast::cuda {

void run_job(const Job& job, const Run& run) {
  check(cudaSetDevice(run.device));
  std::visit([&](const auto& one) { execute(one, run); }, job);
}

std::string obstacle(int device) try {
  check(cudaSetDevice(device));
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel<EvaluateCritic>));
  return "";
} catch (const std::runtime_error& error) {
  return error.what();
}

}  // namespace warfast::cuda
