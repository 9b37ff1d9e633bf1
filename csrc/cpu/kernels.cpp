// Compiled once for each instruction set, into the namespace WARFAST_TARGET.
#include "cpu/kernels.h"

#include "cpu/committee.h"
#include "cpu/critic.h"
#include "cpu/distance.h"

namespace warfast::cpu::WARFAST_TARGET {
namespace {

namespace target = WARFAST_TARGET;

struct TargetKernels final : Kernels {
  void train_critic(const CriticTraining& job, Run run) const override {
    target::train_critic(job, run);
  }
  void critic_values(CriticShape shape, const float* parameters, const float* rows, Index count,
                     float* values, Run run) const override {
    target::critic_values(shape, parameters, rows, count, values, run);
  }
  Index best_row(const RowChoice& job, Run run) const override {
    return target::best_row(job, run);
  }
  void train_committee(const CommitteeTraining& job, Run run) const override {
    target::train_committee(job, run);
  }
  void predict_committee(const CommitteePrediction& job, Run run) const override {
    target::predict_committee(job, run);
  }
  void mean_distance(const PointSets<float>& job, float* means, Run run) const override {
    target::mean_distance(job, means, run);
  }
  void nearest(const PointSets<float>& job, float* distances, Index* positions,
               Run run) const override {
    target::nearest(job, distances, positions, run);
  }

  double spin_multiply_adds(Index rounds, Run run) const override {
    constexpr int kChains = 12;
    parallel_for(run.threads, run, [=](Index, int) {
      volatile float opaque = 0.5f;  // keeps the compiler from folding the loop away
      Team::Lanes<float> chains[kChains];
      for (auto& chain : chains) chain = opaque - Team::Lanes<float>{};
      const float factor = opaque;
      for (Index round = 0; round < rounds; ++round) {
        WARFAST_UNROLL for (auto& chain : chains) chain = chain * factor + factor;
      }
      WARFAST_UNROLL for (auto chain : chains) opaque = Team::total(chain);
    });
    return 2.0 * kChains * Team::width<float> * rounds * run.threads;
  }
};

}  // namespace

const Kernels* kernels() {
  static constexpr TargetKernels instance;
  return &instance;
}

}  // namespace warfast::cpu::WARFAST_TARGET
