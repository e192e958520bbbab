// What this process may really use.
#pragma once

#include <cstdint>

namespace somkit {

// The cores of its affinity mask, or its cgroup's quota if that is less.
int UsableCores();
// The least of the machine's memory, its cgroup's limit and its resource limits.
int64_t UsableMemory();

}  // namespace somkit
