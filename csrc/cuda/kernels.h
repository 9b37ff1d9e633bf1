// What the module can run. Each call queues its work on a stream and returns without waiting.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <variant>

#include "core/problems.h"

namespace warfast::cuda {

using Job = std::variant<CriticTraining, CriticEvaluation, RowChoice, CommitteeTraining,
                         CommitteePrediction, Orthonormalising<float>, Orthonormalising<double>>;

struct Run {
  int device;
  void* stream;
  std::function<void*(std::size_t bytes)> allocate;  // valid for work queued during this call
};

// This and `obstacle` leave their device as the current one.
void run_job(const Job&, const Run&);

// Why the kernels cannot run on this device, or nothing if they can.
std::string obstacle(int device);

// The same for each kind of job, on the current device.
void execute(const CriticTraining&, const Run&);
void execute(const CriticEvaluation&, const Run&);
void execute(const RowChoice&, const Run&);
void execute(const CommitteeTraining&, const Run&);
void execute(const CommitteePrediction&, const Run&);
template <class T>
void execute(const Orthonormalising<T>&, const Run&);

}  // namespace warfast::cuda
