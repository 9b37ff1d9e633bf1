#include <pthread.h>

#include <algorithm>

#include "cpu/kernels.h"

namespace warfast::cpu {

namespace baseline {
void run_job(const Job&, Run);
}
namespace avx2 {
void run_job(const Job&, Run);
}
namespace avx512 {
void run_job(const Job&, Run);
}

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back({"avx512", avx512::run_job});
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back({"avx2", avx2::run_job});
  }
#endif
  sets.push_back({"baseline", baseline::run_job});
  return sets;
}

namespace {
// OpenMP's threads do not survive a fork, and a child that waits for them hangs.
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
}  // namespace

int usable_threads([[maybe_unused]] int wanted) {
#ifdef _OPENMP
  return forked ? 1 : std::max(wanted, 1);
#else
  return 1;
#endif
}

}  // namespace warfast::cpu
