#include "absl/strings/str_split.h"
#include "client/cli/job_flags.h"

namespace somkit {
namespace {

void AddEvaluate(Commands& commands) {
  const JobCommand command(commands, commands.app, "evaluate", "Measure a model on these rows",
                           "evaluate iris test.csv", &v1::JobSpec::mutable_evaluate);
  command.app->add_option("MODEL", *command.flags->spec.mutable_model(), "NAME or NAME@VERSION")
      ->required()
      ->type_name("");
  command.AddCommon(/*trains=*/false);
}

void AddCompare(Commands& commands) {
  const std::function<v1::CompareSpec*(v1::JobSpec&)> compare = &v1::JobSpec::mutable_compare;
  const JobCommand command(commands, commands.app, "compare", "Cross-validate the five reducers",
                           "compare iris.csv --label species --dims 1-3", compare);
  command.AddCommon(/*trains=*/true);
  const auto set_dims = [flags = command.flags](const std::string& text) {
    for (const Text part : absl::StrSplit(text, ',')) {
      const std::vector<int> ends =
          ParseCounts("--dims", std::string(part), "-", "a count, or a range such as 1-4");
      if (ends.back() < ends.front() || ends.back() - ends.front() > 64)
        throw CLI::ValidationError("--dims", "a range rises, by 64 at most");
      for (int i = 0; i <= ends.back() - ends.front(); ++i)
        flags->spec.mutable_compare()->add_dims(ends.front() + i);
    }
  };
  command.app
      ->add_option_function<std::string>("--dims", set_dims, "Output dimensions; default 1-4")
      ->type_name("1-4|2,8");
  command.Number("--folds", compare, &v1::CompareSpec::set_folds, "Default: 3");
}

void AddRelevance(Commands& commands) {
  const std::function<v1::RelevanceSpec*(v1::JobSpec&)> relevance = &v1::JobSpec::mutable_relevance;
  const std::function map = [](v1::JobSpec& spec) {
    return spec.mutable_relevance()->mutable_map();
  };
  const JobCommand command(commands, commands.app, "relevance",
                           "Find the features that matter, without labels", "relevance iris.csv",
                           relevance);
  command.AddCommon(/*trains=*/true);
  command.Choice("--method", relevance, &v1::RelevanceSpec::set_method, "Default: auto");
  command.Number("--runs", relevance, &v1::RelevanceSpec::set_runs,
                 "Of qe or wsom, to average; default 1");
  command.Choice("--variant", map, &v1::WsomSpec::set_variant, "Of wsom; default entropy");
  command.AddMap([map](v1::JobSpec& spec) { return map(spec)->mutable_som(); },
                 /*given_start=*/false);
}

void AddCluster(Commands& commands) {
  const std::function<v1::ClusterSpec*(v1::JobSpec&)> cluster = &v1::JobSpec::mutable_cluster;
  const JobCommand command(commands, commands.app, "cluster",
                           "Find clusters, and store a model that labels new rows",
                           "cluster iris.csv --name groups", cluster);
  command.AddModelName();
  command.AddCommon(/*trains=*/true);
  const auto set_count = [flags = command.flags](const std::string& text) {
    if (text != "auto")
      flags->spec.mutable_cluster()->set_clusters(
          ParseCounts("--clusters", text, "\n", "auto or a count")[0]);
  };
  command.app->add_option_function<std::string>("--clusters", set_count, "Default: auto")
      ->type_name("auto|K");
}

void AddStability(Commands& commands) {
  CLI::App& group = *commands.AddGroup("stability", "Correlate repeated runs of a map",
                                       "stability som iris.csv --runs 6");
  const std::function<v1::StabilitySpec*(v1::JobSpec&)> stability = &v1::JobSpec::mutable_stability;
  const std::function wsom = [](v1::JobSpec& spec) {
    return spec.mutable_stability()->mutable_wsom();
  };
  for (const bool weighted : {false, true}) {
    const std::function som = [=](v1::JobSpec& spec) {
      return weighted ? wsom(spec)->mutable_som() : stability(spec)->mutable_som();
    };
    const char* kind = weighted ? "wsom" : "som";
    const JobCommand command(commands, group, kind,
                             weighted ? "Of a weighted map" : "Of an ordinary map",
                             Cat("stability ", kind, " iris.csv --map 3x3 --anneal"), som);
    command.AddCommon(/*trains=*/true);
    command.Number("--runs", stability, &v1::StabilitySpec::set_runs, "Default: 6");
    command.app->add_flag_callback(
        "--anneal", [flags = command.flags] { flags->spec.mutable_stability()->set_anneal(true); },
        "Minimise by simulated annealing");
    if (weighted) command.Choice("--variant", wsom, &v1::WsomSpec::set_variant, "Default: entropy");
    command.AddMap(som, /*given_start=*/false);
  }
}

}  // namespace

void AddStudyCommands(Commands& commands) {
  for (const auto add : {AddEvaluate, AddCompare, AddRelevance, AddCluster, AddStability})
    add(commands);
}

}  // namespace somkit
