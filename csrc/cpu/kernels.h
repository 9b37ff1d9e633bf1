// What the module can run. kernels.cpp implements it once for each instruction set.
#pragma once

#include <string>
#include <vector>

#include "core/problems.h"

namespace warfast::cpu {

struct Run {
  int threads;
  void (*check_interrupt)();  // may throw; long kernels call it between parallel regions
};

struct Kernels {
  virtual void train_critic(const CriticTraining&, Run) const = 0;
  virtual void critic_values(CriticShape, const float* parameters, const float* rows, Index count,
                             float* values, Run) const = 0;
  virtual Index best_row(const RowChoice&, Run) const = 0;
  virtual void train_committee(const CommitteeTraining&, Run) const = 0;
  virtual void predict_committee(const CommitteePrediction&, Run) const = 0;
  virtual void mean_distance(const PointSets<float>&, float* means, Run) const = 0;
  virtual void nearest(const PointSets<float>&, float* distances, Index* positions, Run) const = 0;
  // Runs 12 independent chains of multiply-adds on each thread, and returns the operations done.
  virtual double spin_multiply_adds(Index rounds, Run) const = 0;

 protected:
  ~Kernels() = default;
};

struct InstructionSet {
  std::string name;
  const Kernels* kernels;
};

// Those that this processor runs, fastest first.
std::vector<InstructionSet> instruction_sets();

// How many threads a kernel may use, when the caller wants this many.
int usable_threads(int wanted);

}  // namespace warfast::cpu
