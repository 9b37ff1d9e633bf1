#pragma once

#include "cuda_runtime.h"

namespace cooperative_groups {
struct this_grid {
  void sync() const { warfast::cuda::host_grid->arrive_and_wait(); }
};
}  // namespace cooperative_groups
