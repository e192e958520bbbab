#include "core/base/run.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <cmath>
#include <mutex>

namespace somkit {

Status RunContext::Check() const {
  return stopped && stopped() ? absl::CancelledError("cancelled") : OkStatus();
}

Status RunContext::Report(const Step& step) const {
  if (on_progress) on_progress(step);
  return Check();
}

Status RunContext::Fits(double bytes, const std::string& what) const {
  if (bytes <= static_cast<double>(limits.memory_bytes)) return OkStatus();
  return absl::ResourceExhaustedError(Cat(what, " needs about ", std::ceil(bytes / (1 << 20)),
                                          " MiB of memory; a job's limit is ",
                                          limits.memory_bytes >> 20, " MiB (--memory)"));
}

StatusOr<std::shared_ptr<void>> RunContext::Allocate(int64_t bytes, double share) const {
  if (map_scratch &&
      static_cast<double>(bytes) > share * static_cast<double>(limits.memory_bytes)) {
    return map_scratch(bytes);
  }
  return std::shared_ptr<void>(AllocateAligned(bytes),
                               [bytes](void* memory) { FreeAligned(memory, bytes); });
}

void RunContext::ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> task) const {
  const auto unless_stopped = [&](int64_t i) {
    if (!stopped || !stopped()) task(i);
  };
  if (count == 1) {
    unless_stopped(0);
    return;
  }
  // Isolation keeps a waiting thread from starting an outer task on top of this one's state.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(int64_t{0}, count, unless_stopped, tbb::simple_partitioner()); });
}

void RunContext::ParallelBlocks(int64_t count, int64_t block,
                                absl::FunctionRef<void(int64_t, int64_t)> task) const {
  ParallelFor(CeilDiv(count, block),
              [&](int64_t i) { task(i * block, std::min(count, (i + 1) * block)); });
}

Status RunContext::TryParallel(int64_t count, absl::FunctionRef<Status(int64_t)> task) const {
  std::mutex mutex;
  std::atomic<int64_t> first = count;
  Status failure;
  ParallelFor(count, [&](int64_t i) {
    if (i > first) return;
    const Status status = task(i);
    if (status.ok()) return;
    const std::scoped_lock lock(mutex);
    if (i < first) {
      first = i;
      failure = status;
    }
  });
  return failure.ok() ? Check() : failure;
}

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void WithThreads(int threads, absl::FunctionRef<void()> work) {
  tbb::task_arena(threads).execute(work);
}

}  // namespace somkit
