#include "client/cli/job_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/run_job.h"

namespace somkit {
namespace {

// START:END, either of which may be left out; or one value for both.
void ParseSchedule(const char* flag, const std::string& text, v1::Schedule& schedule) {
  const std::vector<Text> parts = absl::StrSplit(text, ':');
  const std::optional<double> start = ParseNumber(parts.front());
  const std::optional<double> end = ParseNumber(parts.back());
  if (parts.size() > 2 || (!start && !parts.front().empty()) || (!end && !parts.back().empty()) ||
      (!start && !end)) {
    throw CLI::ValidationError(flag, Quoted(text) + " is not START:END");
  }
  if (start) schedule.set_start(*start);
  if (end) schedule.set_end(*end);
}

}  // namespace

std::vector<int> ParseCounts(const char* flag, const std::string& text, const char* separators,
                             const char* form) {
  std::vector<int> counts;
  for (const Text part : absl::StrSplit(text, absl::ByAnyChar(separators))) {
    if (!absl::SimpleAtoi(part, &counts.emplace_back()) || counts.back() < 1)
      throw CLI::ValidationError(flag, Quoted(text) + " is not " + form);
  }
  return counts;
}

JobCommand::JobCommand(Commands& commands, CLI::App& parent, const char* name, const char* summary,
                       const std::string& example, const std::function<void(v1::JobSpec&)>& select)
    : app(commands.Add(parent, name, summary, example,
                       [flags = flags, &commands, select] {
                         select(flags->spec);
                         return RunJobCommand(commands.session, *flags);
                       })),
      session(commands.session) {}

CLI::Option* JobCommand::AddChoice(CLI::App& app, const char* flag,
                                   const google::protobuf::EnumDescriptor& values,
                                   const std::function<void(int)>& choose, const char* help) {
  const size_t prefix = values.value(0)->name().rfind('_') + 1;
  std::vector<std::string> words;
  for (int i = 1; i < values.value_count(); ++i)
    words.push_back(absl::AsciiStrToLower(values.value(i)->name().substr(prefix)));
  const auto set = [words, choose](const std::string& word) {
    choose(static_cast<int>(std::ranges::find(words, word) - words.begin()) + 1);
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->check(CLI::IsMember(words).description(""))
      ->type_name(absl::StrJoin(words, "|"));
}

void JobCommand::AddCommon(bool trains) const {
  const std::function spec = [](v1::JobSpec& whole) { return &whole; };
  const std::function data = [](v1::JobSpec& whole) { return whole.mutable_data(); };
  flags->data.AddTo(*app);
  app->add_option("--label", *flags->spec.mutable_data()->mutable_label(),
                  "The column that holds the classes")
      ->type_name("COL");
  app->add_option("--weight", *flags->spec.mutable_data()->mutable_weight(),
                  "The column that holds row weights")
      ->type_name("COL");
  if (trains) {
    AddList(*app, "--columns", flags->columns, "The features; default: the numeric columns");
    AddList(*app, "--exclude", flags->exclude, "Columns to leave out");
    Choice("--scale", data, &v1::DataOptions::set_scale, "Default: zscore");
    Number("--asinh", data, &v1::DataOptions::set_asinh, "Take asinh(x / COFACTOR) of each feature")
        ->type_name("COFACTOR");
    app->add_option("--after", *flags->spec.mutable_after_model(), "Work on this reducer's output")
        ->type_name("MODEL");
    Number("--epochs", spec, &v1::JobSpec::set_epochs, "Passes over the rows");
    Number("--seed", spec, &v1::JobSpec::set_seed, "Default: 1");
  }
  app->add_option("--threads", session.threads, "Default: all cores; the result is the same")
      ->check(CLI::Range(1, 4096).description(""));
  app->add_flag("--detach", flags->detach, "Print the job's id and leave it to the server");
}

void JobCommand::AddModelName() const {
  app->add_option("--name", *flags->spec.mutable_model_name(),
                  "The model's name; an existing one gains a version")
      ->type_name("NAME");
}

void JobCommand::AddMap(const std::function<v1::SomSpec*(v1::JobSpec&)>& som,
                        bool given_start) const {
  const auto text = [&](const char* flag, const char* form, const char* help,
                        const std::function<void(const std::string&, v1::SomSpec&)>& set) {
    app->add_option_function<std::string>(
           flag,
           [flags = flags, som, set](const std::string& value) { set(value, *som(flags->spec)); },
           help)
        ->type_name(form);
  };
  app->option_defaults()->group("Map");
  text("--map", "26x14", "Units along 1 to 4 axes; default: by the rows",
       [](const std::string& value, v1::SomSpec& spec) {
         for (const int side :
              ParseCounts("--map", value, "xX", "a shape such as 100, 26x14 or 9x9x8"))
           spec.add_map(side);
       });
  Choice("--lattice", som, &v1::SomSpec::set_lattice, "Default: hex for 2 axes");
  app->add_flag_callback(
      "--toroid", [flags = flags, som] { som(flags->spec)->set_toroid(true); },
      "Wrap around at the edges");
  text("--radius", "START:END", "Default: a quarter of the longest side, to 0.6",
       [](const std::string& value, v1::SomSpec& spec) {
         ParseSchedule("--radius", value, *spec.mutable_radius());
       });
  Choice("--mode", som, &v1::SomSpec::set_mode, "Default: batch");
  text("--rate", "START:END", "Of online training; default 0.3:0.01",
       [](const std::string& value, v1::SomSpec& spec) {
         ParseSchedule("--rate", value, *spec.mutable_rate());
       });
  Choice("--neighborhood", som, &v1::SomSpec::set_neighborhood, "Default: gaussian");
  Choice("--distance", som, &v1::SomSpec::set_distance, "Default: euclidean");
  if (!given_start) {
    Choice("--init", som, &v1::SomSpec::set_init, "Default: sample");
  } else {
    text("--init", "pca|sample|random|FILE|MODEL", "Default: pca",
         [flags = flags](const std::string& value, v1::SomSpec& spec) {
           v1::Init init = v1::INIT_UNSPECIFIED;
           if (!v1::Init_Parse("INIT_" + absl::AsciiStrToUpper(value), &init)) flags->init = value;
           spec.set_init(init);
         });
    text("--clusters", "auto|K", "Group the units into clusters",
         [](const std::string& value, v1::SomSpec& spec) {
           spec.set_clusters(
               value == "auto" ? 0 : ParseCounts("--clusters", value, "\n", "auto or a count")[0]);
         });
  }
  app->option_defaults()->group("Options");
}

}  // namespace somkit
