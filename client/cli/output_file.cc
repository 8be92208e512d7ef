#include "client/cli/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg::cli {

namespace fs = std::filesystem;

absl::Status CheckWritable(const std::string& path) {
  const auto refuse = [&](int cause) {
    return BadInput("cannot write {}: {}", Printable(path), std::generic_category().message(cause));
  };
  if (path == "-") return BadInput("-o needs the name of a file, not -");
  if (const std::optional<int> descriptor = DescriptorNamedBy(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? refuse(EBADF) : absl::OkStatus();
  }
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (error && error != std::errc::no_such_file_or_directory) return refuse(error.value());
  if (fs::is_directory(existing)) return refuse(EISDIR);
  if (fs::exists(existing)) {
    if (access(path.c_str(), W_OK) != 0) return refuse(errno);
    if (!fs::is_regular_file(existing)) return absl::OkStatus();
  }
  // The new file is first written beside the old one.
  const fs::path folder =
      (fs::exists(existing) ? fs::canonical(path, error) : fs::path(path)).parent_path();
  if (access(folder.empty() ? "." : folder.c_str(), W_OK | X_OK) != 0) return refuse(errno);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<NamedFile>> OpenDataAndCheckOutput(const Arguments& arguments) {
  if (!arguments.output) return OpenInputs(arguments.data);
  const std::string& output = *arguments.output;
  RETURN_IF_ERROR(CheckWritable(output));
  ASSIGN_OR_RETURN(std::vector<NamedFile> files, OpenInputs(arguments.data));

  std::error_code error;
  if (!fs::is_regular_file(output, error)) return files;
  std::vector<std::string> inputs = arguments.data;
  inputs.push_back(arguments.model);
  inputs.push_back(arguments.bounds_file.value_or(""));
  inputs.push_back(arguments.validation_file.value_or(""));
  for (const NamedFile& file : files) inputs.push_back(file.name);  // Those in folders.
  for (const std::string& input : inputs) {
    if (fs::equivalent(input == "-" ? "/dev/stdin" : input, output, error)) {
      return BadInput("-o {} would replace a file that this command reads", Printable(output));
    }
  }
  return files;
}

}  // namespace talweg::cli
