// What the module can run. kernels.cpp implements it once for each instruction set.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/problems.h"

namespace warfast::cpu {

// Runs `rounds` rounds of multiply-adds on each thread, to measure the processor's limit.
struct MultiplyAddLoop {
  Index rounds;
  double* operations;
};

using Job = std::variant<
    CriticTraining, CriticEvaluation, RowChoice, CommitteeTraining, CommitteePrediction,
    Orthonormalising<float>, Orthonormalising<double>, MeanDistance<float>, MeanDistance<double>,
    MeanDirection<float>, MeanDirection<double>, Nearest<float>, Nearest<double>,
    Grouping<std::int16_t, std::uint8_t>, Grouping<std::int16_t, Index>,
    Grouping<std::int32_t, std::uint8_t>, Grouping<std::int32_t, Index>,
    Grouping<std::int64_t, std::uint8_t>, Grouping<std::int64_t, Index>, MultiplyAddLoop>;

struct Run {
  int threads;
  void (*check_interrupt)();  // may throw; long kernels call it between parallel regions
};

struct InstructionSet {
  std::string name;
  void (*run_job)(const Job&, Run);
};

// Those that this processor runs, fastest first.
std::vector<InstructionSet> instruction_sets();

// How many threads a kernel may use, when the caller wants this many.
int usable_threads(int wanted);

}  // namespace warfast::cpu
