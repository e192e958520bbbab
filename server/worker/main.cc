// somkit-worker TASK TABLE THREADS SECONDS: one MPI rank of a batch map. A server's job starts it.
//
// TASK is a model file and TABLE a dataset's file. THREADS is 0 for this rank's share of its
// machine. The first rank prints each epoch, and its state every so many SECONDS and at the end.
#include <mpi.h>
#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "core/model/messages.h"
#include "core/model/model.h"
#include "core/som/ranks.h"
#include "server/jobs/launcher.h"
#include "server/jobs/machine.h"
#include "server/store/table_file.h"

namespace somkit {
namespace {

using Clock = std::chrono::steady_clock;

void AllReduce(std::span<double> values, Reduction reduction) {
  constexpr size_t kMost = 1 << 28;
  for (size_t at = 0; at < values.size(); at += kMost) {
    MPI_Allreduce(MPI_IN_PLACE, &values[at], static_cast<int>(std::min(kMost, values.size() - at)),
                  MPI_DOUBLE, reduction == Reduction::kSum ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
  }
}

int RanksOnThisMachine() {
  MPI_Comm machine = nullptr;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int ranks = 1;
  MPI_Comm_size(machine, &ranks);
  MPI_Comm_free(&machine);
  return ranks;
}

void PrintState(const Checkpoint& state) {
  std::cout << kStateLine << Pack(ToMessage(state)) << '\n' << std::flush;
}

Status Work(const Path& task_file, const Path& table_file, int threads,
            std::chrono::duration<double> save_every) {
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int sharing = RanksOnThisMachine();
  FileSystem files;
  ASSIGN_OR_RETURN(const auto mapped, files.Map(task_file));
  ASSIGN_OR_RETURN(const v1::StoredModel task, DecodeModel(mapped->bytes()));
  ASSIGN_OR_RETURN(const TableSource data, OpenTable(files.Map(table_file), "the dataset"));

  RunContext run{
      .limits = {.memory_bytes = UsableMemory() / 2 / sharing},
      .map_scratch =
          [&](int64_t bytes) { return files.MapScratch(table_file.parent_path(), bytes); },
      .all_reduce = AllReduce};
  Clock::time_point saved = Clock::now();
  if (rank == 0) {
    run.on_progress = [](const Step& step) {
      std::cout << kEpochLine << step.step << ' ' << step.loss.value_or(0) << '\n' << std::flush;
    };
    run.on_checkpoint = [&](absl::FunctionRef<Checkpoint()> state) {
      if (Clock::now() - saved < save_every) return;
      PrintState(state());
      saved = Clock::now();
    };
  }
  StatusOr<TrainedMap> map;
  WithThreads(threads > 0 ? threads : std::max(1, UsableCores() / sharing),
              [&] { map = TrainAsRank(task, data, rank, ranks, run); });
  if (map.ok() && rank == 0) PrintState({map->curve, map->codebook});
  return map.status();
}

}  // namespace
}  // namespace somkit

int main(int argc, char** argv) {
  using namespace somkit;
  if (argc != 5) {
    std::cerr << "somkit-worker is started by a job: somkit train som DATA --workers N\n";
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  KeepFreedMemory();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const Status status =
      Work(argv[1], argv[2], std::stoi(argv[3]), std::chrono::duration<double>(std::stod(argv[4])));
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
