#include "client/cli/job_flags.h"

namespace somkit {
namespace {

// A `train` subcommand whose options go into the message that `task` makes the spec's task.
template <typename Task>
JobCommand AddKind(Commands& commands, CLI::App& train, const char* kind, const char* summary,
                   const char* options, const std::function<Task*(v1::JobSpec&)>& task) {
  JobCommand command(commands, train, kind, summary, Cat("train ", kind, " iris.csv ", options),
                     task);
  command.AddModelName();
  command.AddCommon(/*trains=*/true);
  return command;
}

void AddLvq(Commands& commands, CLI::App& train) {
  const std::function<v1::LvqSpec*(v1::JobSpec&)> lvq = &v1::JobSpec::mutable_lvq;
  const JobCommand command = AddKind(commands, train, "lvq", "A classifier of labelled prototypes",
                                     "--label species --name iris", lvq);
  command.app->option_defaults()->group("LVQ");
  command.Choice("--variant", lvq, &v1::LvqSpec::set_variant, "Default: gmlvq");
  command.Number("--prototypes", lvq, &v1::LvqSpec::set_prototypes,
                 "In all; default: by each class's rows");
  command.app
      ->add_option("--init", command.flags->init, "Start from this labelled map or classifier")
      ->type_name("MODEL");
  command.Number("--rate", lvq, &v1::LvqSpec::set_rate, "The first learning rate");
  command.Number("--window", lvq, &v1::LvqSpec::set_window, "Of lvq2 and lvq3; default 0.3");
  command.Number("--epsilon", lvq, &v1::LvqSpec::set_epsilon, "Of lvq3; default 0.1");
}

void AddReducer(Commands& commands, CLI::App& train, const char* kind, const char* summary,
                bool layers, const std::function<v1::ReducerSpec*(v1::JobSpec&)>& reducer) {
  const JobCommand command =
      AddKind(commands, train, kind, summary, "--dims 2 --name flat", reducer);
  command.Number("--dims", reducer, &v1::ReducerSpec::set_dims, "Output dimensions; default 2");
  if (layers)
    command.Number("--hidden", reducer, &v1::ReducerSpec::set_hidden,
                   "Units in a hidden layer; default 30");
}

}  // namespace

void AddTrainingCommands(Commands& commands) {
  CLI::App& train = *commands.AddGroup("train", "Train a model and store it",
                                       "train som iris.csv --label species --name iris");
  const std::function<v1::SomSpec*(v1::JobSpec&)> som = &v1::JobSpec::mutable_som;
  const JobCommand map = AddKind(commands, train, "som", "A self-organizing map",
                                 "--label species --map 10x6 --name iris", som);
  map.Number("--workers", std::function([](v1::JobSpec& whole) { return &whole; }),
             &v1::JobSpec::set_workers, "MPI ranks to share the rows; --threads is then for each");
  map.AddMap(som, /*given_start=*/true);
  AddLvq(commands, train);

  const std::function<v1::WsomSpec*(v1::JobSpec&)> wsom = &v1::JobSpec::mutable_wsom;
  const JobCommand weighted = AddKind(
      commands, train, "wsom", "A map that learns a weight for each feature", "--name iris", wsom);
  weighted.Choice("--variant", wsom, &v1::WsomSpec::set_variant, "Default: entropy");
  weighted.AddMap([](v1::JobSpec& spec) { return spec.mutable_wsom()->mutable_som(); },
                  /*given_start=*/true);

  AddReducer(commands, train, "pca", "Principal components", false, &v1::JobSpec::mutable_pca);
  AddReducer(commands, train, "afn", "An auto-associative network (autoencoder)", true,
             &v1::JobSpec::mutable_afn);
  AddReducer(commands, train, "sammon", "A network trained on Sammon's stress", true,
             &v1::JobSpec::mutable_sammon);
  AddReducer(commands, train, "mds", "Stochastic multidimensional scaling", false,
             &v1::JobSpec::mutable_mds);
}

}  // namespace somkit
