#include "server/jobs/execution.h"

#include <sched.h>
#include <sys/resource.h>
#include <tbb/task_scheduler_observer.h>

#include "core/model/messages.h"

namespace somkit {
namespace {

// Lowers the priority of each thread that joins the present arena, for good.
class Backgrounder : public tbb::task_scheduler_observer {
 public:
  explicit Backgrounder(bool on) { observe(on); }
  Backgrounder(const Backgrounder&) = delete;
  Backgrounder& operator=(const Backgrounder&) = delete;
  ~Backgrounder() override { observe(false); }

  void on_scheduler_entry(bool /*worker*/) override {
    thread_local const bool lowered = [] {
      const sched_param none = {};
      return sched_setscheduler(0, SCHED_IDLE, &none) == 0;
    }();
    static_cast<void>(lowered);
  }
};

StatusOr<JobInputs> OpenInputs(Store& store, const v1::JobSpec& spec) {
  JobInputs inputs;
  ASSIGN_OR_RETURN(inputs.data, store.OpenDataset(spec.dataset()));
  if (!spec.init_dataset().empty()) {
    ASSIGN_OR_RETURN(inputs.init_dataset, store.OpenDataset(spec.init_dataset()));
  }
  for (const auto& [text, model] : {std::pair(&spec.init_model(), &inputs.init_model),
                                    std::pair(&spec.after_model(), &inputs.after_model),
                                    std::pair(&spec.model(), &inputs.model)}) {
    if (text->empty()) continue;
    ASSIGN_OR_RETURN(const Served served, store.LoadModel(*text));
    *model = served.model;
  }
  return inputs;
}

StatusOr<std::shared_ptr<const Checkpoint>> LoadCheckpoint(const Blobs& blobs,
                                                           const std::string& file) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const MappedFile> mapped, blobs.Map(file));
  ASSIGN_OR_RETURN(const v1::StoredModel stored, DecodeModel(mapped->bytes()));
  return std::make_shared<Checkpoint>(CheckpointOf(stored));
}

// The workers read the task and the rows from the store's folder, which they must share.
StatusOr<Checkpoint> RunWorkers(Store& store, const v1::JobSpec& spec, const v1::StoredModel& task,
                                const ExecutionOptions& options, const RunContext& run) {
  if (task.summary().rows() < spec.workers())
    return Invalid(task.summary().rows(), " rows are too few for ", spec.workers(), " workers");
  ASSIGN_OR_RETURN(const std::string bytes, EncodeModel(task));
  ASSIGN_OR_RETURN(const std::unique_ptr<Blobs::Draft> draft, store.blobs().Write("task", bytes));
  ASSIGN_OR_RETURN(const Id dataset, Id::Parse(spec.dataset(), "dataset id"));
  v1::Dataset info;
  ASSIGN_OR_RETURN(const std::string table, store.datasets().Find(dataset, info));
  return Launch(options.launcher, spec.workers(),
                {store.blobs().PathOf(draft->name()), store.blobs().PathOf(table),
                 Cat(std::min(spec.threads(), options.threads)),
                 Cat(std::chrono::duration<double>(options.checkpoint_every).count())},
                task.spec().epochs(), run);
}

}  // namespace

Status Guarded(absl::FunctionRef<Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server ran out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

StatusOr<Outcome> Execution::Run(Store& store, const ExecutionOptions& options) {
  const v1::JobSpec& spec = claim_.job.spec();
  ASSIGN_OR_RETURN(const JobInputs inputs, OpenInputs(store, spec));
  RunContext run{
      .stopped =
          [&] {
            // Linux may leave a woken thread waiting for the next tick, however low the job's
            // priority.
            if (options.background) sched_yield();
            return stopped_.load(std::memory_order_relaxed);
          },
      .limits = options.limits,
      .on_progress = [this](const Step& step) { Record(step); },
      .map_scratch = [&store](int64_t bytes) { return store.blobs().MapScratch(bytes); }};
  // Checkpoints only save time, so one that cannot be read or written is done without.
  if (!claim_.checkpoint.empty())
    run.resume = LoadCheckpoint(store.blobs(), claim_.checkpoint).value_or(nullptr);
  Clock::time_point saved = Clock::now();
  run.on_checkpoint = [&](absl::FunctionRef<Checkpoint()> state) {
    if (store.options().private_process || Clock::now() - saved < options.checkpoint_every) return;
    if (const StatusOr<std::string> bytes = EncodeModel(ToMessage(state())); bytes.ok())
      store.jobs().SaveCheckpoint(claim_, *bytes).IgnoreError();
    saved = Clock::now();
  };
  if (spec.has_workers()) {
    run.train_on_ranks = [&](const v1::StoredModel& task) {
      return RunWorkers(store, spec, task, options, run);
    };
  }

  StatusOr<Outcome> outcome;
  RETURN_IF_ERROR(Guarded([&] {
    WithThreads(spec.has_threads() ? std::min(spec.threads(), options.threads) : options.threads,
                [&] {
                  const Backgrounder backgrounder(options.background);
                  outcome = RunJob(spec, inputs, run);
                });
    return OkStatus();
  }));
  return outcome;
}

void Execution::Record(const Step& step) {
  const std::scoped_lock lock(mutex_);
  step_time_ = Clock::now();
  if (Text(step.phase) != step_.phase || step.total != step_.total)
    std::tie(first_step_, first_time_) = std::pair(step.step, step_time_);
  step_ = step;
}

v1::Progress Execution::progress() const {
  const std::scoped_lock lock(mutex_);
  v1::Progress progress;
  progress.set_phase(step_.phase);
  progress.set_step(step_.step);
  progress.set_total(step_.total);
  if (step_.loss) progress.set_loss(*step_.loss);
  if (step_.step > first_step_) {
    const std::chrono::duration<double> elapsed = step_time_ - first_time_;
    progress.set_seconds_left(elapsed.count() * static_cast<double>(step_.total - step_.step) /
                              static_cast<double>(step_.step - first_step_));
  }
  return progress;
}

}  // namespace somkit
