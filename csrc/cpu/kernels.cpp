// Compiled once for each instruction set, into the namespace WARFAST_TARGET.
#include "cpu/kernels.h"

#include "cpu/bjorck.h"
#include "cpu/committee.h"
#include "cpu/critic.h"
#include "cpu/group_sort.h"
#include "cpu/mean_distance.h"
#include "cpu/nearest.h"

namespace warfast::cpu::WARFAST_TARGET {

inline void execute(const MultiplyAddLoop& job, Run run) {
  constexpr int kChains = 12;
  parallel_for(run.threads, run, [rounds = job.rounds](Index, int) {
    volatile float opaque = 0.5f;  // keeps the compiler from folding the loop away
    Team::Lanes<float> chains[kChains];
    for (auto& chain : chains) chain = opaque - Team::Lanes<float>{};
    const float factor = opaque;
    for (Index round = 0; round < rounds; ++round) {
      WARFAST_UNROLL for (auto& chain : chains) chain = chain * factor + factor;
    }
    WARFAST_UNROLL for (auto chain : chains) opaque = Team::total(chain);
  });
  *job.operations = 2.0 * kChains * Team::width<float> * job.rounds * run.threads;
}

void run_job(const Job& job, Run run) {
  std::visit([=](const auto& one) { execute(one, run); }, job);
}

}  // namespace warfast::cpu::WARFAST_TARGET
