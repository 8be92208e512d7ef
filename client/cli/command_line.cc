#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <limits>
#include <map>

#include "client/cli/job_flags.h"
#include "client/reports/console.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/data/files/local_files.h"

namespace talweg::cli {
namespace {

constexpr int kMostThreads = 4096;

// Declares what one command takes.
class Syntax {
 public:
  Syntax(CLI::App& command, Arguments& arguments) : command_(command), arguments_(arguments) {}

  Syntax& Data() {
    return Positional("DATA", arguments_.data,
                      "LIBSVM or CSV files, also compressed; folders; or - for stdin");
  }
  Syntax& Job() { return Positional("JOB", arguments_.job, "The id that submit printed").Server(); }
  Syntax& Model() { return Positional("MODEL", arguments_.model, "A file that train wrote"); }

  Syntax& Json() { return Switch("--json", arguments_.json, "Print JSON"); }
  Syntax& Last() { return Switch("--last", arguments_.last, "The latest iterate instead"); }

  Syntax& ModelOutput() {
    Text("-o,--out", "MODEL", "Where to write the model", arguments_.output)->required();
    return *this;
  }

  Syntax& CsvOutput() {
    Text("-o,--out", "FILE", "Write here instead of to standard output", arguments_.output);
    return *this;
  }

  Syntax& Keep() {
    Value("--keep", "COLUMNS", "Start each line with these columns of the data",
          [&kept = arguments_.kept_columns](const std::string& text) -> absl::Status {
            ASSIGN_OR_RETURN(const std::vector<std::string> columns, ParseColumns(text));
            kept.insert(kept.end(), columns.begin(), columns.end());
            return absl::OkStatus();
          })
        ->take_all();
    return *this;
  }

  Syntax& ExportFormat() {
    Value("--format", "FORMAT", "csv (default), or liblinear for liblinear-predict",
          [&for_liblinear = arguments_.for_liblinear](const std::string& text) {
            for_liblinear = text == "liblinear";
            if (for_liblinear || text == "csv") return absl::OkStatus();
            return BadInput("{} is neither csv nor liblinear", Quoted(text));
          });
    return *this;
  }

  Syntax& Top() {
    Count("--top", "List the N largest weights (default: 20; --json has them all)",
          std::numeric_limits<uint64_t>::max(), arguments_.top);
    return *this;
  }

  Syntax& Threads() {
    Count("--threads", "Threads to use (default: the cores that this process may use)",
          kMostThreads, arguments_.threads);
    return *this;
  }

  Syntax& Workers() {
    Count("--workers", "Embedded workers, which share the threads (default: 1)", kMostThreads,
          arguments_.workers);
    return *this;
  }

  Syntax& Port() {
    Value("--port", "PORT", "The page's port on 127.0.0.1 (default: 0, any free one)",
          [&port = arguments_.port](const std::string& text) -> absl::Status {
            ASSIGN_OR_RETURN(port, ParseCount(text, 0, std::numeric_limits<uint16_t>::max()));
            return absl::OkStatus();
          });
    return *this;
  }

  Syntax& Server(const char* help = "The server (default: $TALWEG_SERVER, else 127.0.0.1:7070)") {
    ServerOptions& server = arguments_.server;
    Text("--server", "HOST:PORT", help, server.address)->group("Server");
    CLI::Option* credentials = Text("--credentials", "FILE",
                                    "The server's client.credentials (default: the one in\n"
                                    "$XDG_STATE_HOME/talweg)",
                                    server.credentials)
                                   ->group("Server");
    command_.add_flag("--insecure", server.insecure, "No TLS and no token, for such a server")
        ->excludes(credentials)
        ->option_text(" ")
        ->group("Server");
    return *this;
  }

  // With `only`, just those and the flags for files, for applying a model.
  Syntax& JobFlags(std::initializer_list<std::string_view> only = {}) {
    for (const JobFlag& flag : AllJobFlags()) {
      const bool in_group = only.size() == 0 || std::string_view(flag.group) == kFileFlags;
      if (!in_group && std::ranges::count(only, flag.name) == 0) continue;
      const auto apply = [flag, &arguments = arguments_](const std::string& text) {
        return flag.apply(text, arguments);
      };
      CLI::Option* option =
          flag.value == nullptr
              ? command_
                    .add_flag_callback(
                        flag.name, [apply] { apply("").IgnoreError(); }, flag.help)
                    ->disable_flag_override()
              : Value(flag.name, flag.value, flag.help, apply);
      option->group(in_group ? flag.group : "Data, where it differs from that of training");
      if (flag.repeats) option->take_all();
    }
    return *this;
  }

 private:
  template <class T>
  Syntax& Positional(const char* name, T& target, const char* help) {
    command_.add_option(name, target, help)->required()->option_text(" ");
    return *this;
  }

  Syntax& Switch(const char* name, bool& target, const char* help) {
    command_.add_flag(name, target, help);
    return *this;
  }

  // CLI11's own conversions accept too much: nan, 0x10, and 010 for eight.
  CLI::Option* Value(const char* name, const char* value, const char* help,
                     const std::function<absl::Status(const std::string&)>& apply) {
    const auto convert = [=](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        const absl::Status status = text.empty() ? BadInput("the value is empty") : apply(text);
        if (!status.ok()) throw CLI::ValidationError(name, std::string(status.message()));
      }
      return true;
    };
    return command_.add_option(name, convert, help)->option_text(value);
  }

  template <class T>
  CLI::Option* Text(const char* name, const char* value, const char* help, T& target) {
    return Value(name, value, help, [&target](const std::string& text) {
      target = text;
      return absl::OkStatus();
    });
  }

  template <class T>
  void Count(const char* name, const char* help, uint64_t most, T& target) {
    Value(name, "N", help, [&target, most](const std::string& text) -> absl::Status {
      ASSIGN_OR_RETURN(target, ParseCount(text, 1, most));
      return absl::OkStatus();
    });
  }

  CLI::App& command_;
  Arguments& arguments_;
};

std::map<const CLI::App*, Command> DeclareCommands(CLI::App& app, Arguments& arguments) {
  std::map<const CLI::App*, Command> commands;
  const auto add = [&](const char* name, Command run, const char* help, const char* example) {
    CLI::App* command = app.add_subcommand(name, help)->group("Commands");
    command->footer(fmt::format("Example:\n  talweg {} {}", name, example));
    commands[command] = run;
    return Syntax(*command, arguments);
  };
  // clang-format off
  add("train", Train, "Train a model and write it", "churn.csv --label left -o churn.model")
      .Data().ModelOutput().Json().Threads().Workers().JobFlags()
      .Server("Train on this server (default: $TALWEG_SERVER, else here)");
  add("predict", Predict, "Print a model's prediction for each row, as CSV",
      "churn.model customers.csv -o predictions.csv")
      .Model().Data().CsvOutput().Keep().Threads().JobFlags({"--offset", "--exposure"});
  add("eval", Eval, "Measure a model on labelled rows", "churn.model held-out.csv")
      .Model().Data().Json().Threads().JobFlags({"--label", "--weight", "--offset", "--exposure"});
  add("show", Show, "Describe a model", "churn.model --top 50")
      .Model().Json().Top();
  add("export", Export, "Write a model's weights for other programs", "churn.model -o weights.csv")
      .Model().CsvOutput().ExportFormat();
  add("submit", Submit, "Start a job on a server and print its id",
      "clicks/ --method sgd --constraint l2-ball:10 --passes 5")
      .Data().Json().JobFlags().Server();
  add("status", Status, "Print a job's status", "$JOB --json")
      .Job().Json();
  add("watch", Watch, "Follow a job's progress until it ends", "$JOB")
      .Job().Json();
  add("wait", Wait, "Wait for a job to end and print its status", "$JOB && echo done")
      .Job().Json();
  add("weights", Weights, "Print a job's averaged iterate, also while it runs", "$JOB --json")
      .Job().Last().Json().Top();
  add("model", FetchModel, "Fetch the model of a job that has succeeded", "$JOB -o clicks.model")
      .Job().ModelOutput().Json();
  add("cancel", Cancel, "Stop a job", "$JOB")
      .Job().Json();
  add("delete", Delete, "Stop a job and remove it, with its model, from the server", "$JOB")
      .Job().Json();
  add("jobs", Jobs, "List a server's jobs", "--server trainer:7070 --credentials client.credentials")
      .Json().Server();
  add("workers", Workers, "List a server's workers", "--json")
      .Json().Server();
  add("dashboard", Dashboard, "Serve a web page of a server's jobs and workers, and print its link",
      "--port 8080")
      .Port().Server();
  // clang-format on
  return commands;
}

std::optional<std::string> FirstUnknownWord(const CLI::App& app) {
  for (const std::string& word : app.remaining()) {
    if (word != "--") return word;
  }
  return std::nullopt;
}

}  // namespace

Outcome RunCommandLine(int argc, const char* const* argv) {
  Arguments arguments;
  if (const char* server = std::getenv("TALWEG_SERVER")) arguments.server.address = server;

  CLI::App app("talweg trains linear models, on one machine or many.", "talweg");
  app.get_formatter()->column_width(26);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.set_version_flag("--version", fmt::format("talweg {}", Version()));
  // Once there is a command, a file may be named like another one.
  app.require_subcommand(0, 1);
  const std::map<const CLI::App*, Command> commands = DeclareCommands(app, arguments);
  app.footer("talweg COMMAND --help has the flags of a command and an example.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return DoneIf(Print(app.help()));
  } catch (const CLI::CallForVersion& version) {
    return DoneIf(Print(fmt::format("{}\n", version.what())));
  } catch (const CLI::ParseError& error) {
    // A misspelt word causes other errors, which CLI11 finds first.
    if (const auto word = FirstUnknownWord(app)) {
      return BadInput("unknown command {} (see talweg --help{})", Quoted(*word),
                      word->starts_with('-') ? "; flags follow the command" : "");
    }
    if (app.get_subcommands().empty()) return BadInput("{} (see talweg --help)", error.what());
    const CLI::App& command = *app.get_subcommands()[0];
    const auto word = FirstUnknownWord(command);
    const std::string cause =
        word ? (word->starts_with('-') ? "unknown flag " : "unexpected argument ") + Quoted(*word)
             : error.what();
    return BadInput("{} (see talweg {} --help)", cause, command.get_name());
  }
  if (app.get_subcommands().empty()) {
    PrintToStandardError(app.help());
    return ExitCode::kBadInput;
  }
  std::vector<std::string> inputs = arguments.data;
  inputs.insert(inputs.end(),
                {arguments.model, arguments.bounds_file.value_or(""),
                 arguments.validation_file.value_or(""), arguments.initial_model.value_or("")});
  RETURN_IF_ERROR(RefuseStandardInputTwice(inputs));
  return commands.at(app.get_subcommands()[0])(arguments);
}

}  // namespace talweg::cli
