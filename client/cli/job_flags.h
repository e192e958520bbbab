// The flags that fill in a job's spec.
#pragma once

#include <memory>

#include "client/cli/data_flags.h"

namespace somkit {

struct JobFlags {
  v1::JobSpec spec;
  DataFlags data;
  std::vector<std::string> columns;
  std::vector<std::string> exclude;
  std::string init;  // A file or a model.
  bool detach = false;
};

// A command that runs a job. `select` is called once it is known to be the one typed.
struct JobCommand {
  JobCommand(Commands& commands, CLI::App& parent, const char* name, const char* summary,
             const std::string& example, const std::function<void(v1::JobSpec&)>& select);

  // Sets a field of the message that `target` returns, with the flag's value.
  template <typename Message, typename Value>
  CLI::Option* Number(const char* flag, const std::function<Message*(v1::JobSpec&)>& target,
                      void (Message::*set)(Value), const char* help) const {
    return app->add_option_function<Value>(
        flag, [flags = flags, target, set](Value value) { (target(flags->spec)->*set)(value); },
        help);
  }

  // The same for an enum, whose values are typed in lower case and without their prefix.
  template <typename Message, typename Enum>
  CLI::Option* Choice(const char* flag, const std::function<Message*(v1::JobSpec&)>& target,
                      void (Message::*set)(Enum), const char* help) const {
    const auto choose = [flags = flags, target, set](int value) {
      (target(flags->spec)->*set)(static_cast<Enum>(value));
    };
    return AddChoice(*app, flag, *google::protobuf::GetEnumDescriptor<Enum>(), choose, help);
  }

  // DATA, with the flags for columns and for running.
  void AddCommon(bool trains) const;
  void AddModelName() const;
  // `given_start` is whether --init may name a file or a model.
  void AddMap(const std::function<v1::SomSpec*(v1::JobSpec&)>& som, bool given_start) const;

  static CLI::Option* AddChoice(CLI::App& app, const char* flag,
                                const google::protobuf::EnumDescriptor& values,
                                const std::function<void(int)>& choose, const char* help);

  std::shared_ptr<JobFlags> flags = std::make_shared<JobFlags>();
  CLI::App* app;
  Session& session;
};

// Numbers between `separator`s, or else an error that shows `form`.
std::vector<int> ParseCounts(const char* flag, const std::string& text, const char* separators,
                             const char* form);

}  // namespace somkit
