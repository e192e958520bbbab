#include "server/jobs/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace somkit {
namespace {

using std::filesystem::path;

// The process's version 2 cgroup and those above it, each of which can set limits.
std::vector<path> Cgroups() {
  std::vector<path> groups = {"/sys/fs/cgroup"};
  std::ifstream list("/proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const path& part : path(line.substr(4))) groups.push_back(groups.back() / part);
  }
  return groups;
}

// The file's first number over its second, if it has two. Infinite if it has none, or "max".
double Limit(const path& file) {
  std::ifstream text(file);
  double limit = 0;
  double period = 0;
  if (!(text >> limit) || limit <= 0) return INFINITY;
  return text >> period ? limit / period : limit;
}

}  // namespace

int UsableCores() {
  cpu_set_t mask;
  double cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  for (const path& group : Cgroups()) cores = std::min(cores, Limit(group / "cpu.max"));
  cores = std::fmin(cores, Limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") /
                               Limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return static_cast<int>(std::ceil(cores));
}

int64_t UsableMemory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  for (const path& group : Cgroups()) bytes = std::min(bytes, Limit(group / "memory.max"));
  bytes = std::min(bytes, Limit("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit limit = {}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace somkit
