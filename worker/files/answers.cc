#include "worker/files/answers.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/data/bad_rows.h"
#include "common/data/files/file_store.h"
#include "common/data/glance.h"
#include "common/data/layout.h"
#include "common/data/pieces.h"
#include "worker/files/listing.h"

namespace talweg {
namespace {

using internal::Answer;
using internal::Question;

absl::Status Malformed() { return absl::InternalError("the server sent a malformed question"); }

absl::Status List(const Question::Paths& question, const DataRoot& root,
                  const std::stop_token& stop, Answer& answer) {
  for (const std::string& path : question.paths()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> files, ListFiles(root, path, stop));
    answer.add_listings()->mutable_paths()->Assign(files.begin(), files.end());
  }
  return absl::OkStatus();
}

absl::Status NameStamps(const Question::Paths& question, const DataRoot& root,
                        const std::stop_token& stop, Answer& answer) {
  for (const std::string& path : question.paths()) {
    const auto file = StampedFile::Open(root, path, stop);
    answer.add_stamps(file.ok() ? (*file)->SharedName() : "");
  }
  return absl::OkStatus();
}

// Whatever is wrong with a file shows again when it is described.
absl::Status DigestShares(const Question::Shares& question, OwnFiles& own, ThreadPool& pool,
                          const std::stop_token& stop, Answer& answer) {
  if (std::ranges::count(question.shares(), 0, &Question::Share::turns) > 0) return Malformed();
  std::vector<NamedSections> found(question.shares_size());
  pool.ParallelFor(found.size(), [&](size_t i) {
    const Question::Share& share = question.shares(static_cast<int>(i));
    const auto file = StampedFile::Open(own.root(), share.path(), stop);
    if (file.ok()) found[i] = own.ExamineShare(*file, share, pool).value_or(NamedSections());
  });
  for (const NamedSections& some : found)
    answer.mutable_sections()->insert(some.begin(), some.end());
  return absl::OkStatus();
}

absl::Status Describe(const Question::Describe& question, OwnFiles& own, ThreadPool& pool,
                      const std::stop_token& stop, Answer& answer) {
  struct Finding {
    Stamp::Inode inode;
    absl::StatusOr<FileContent> content = FileContent();
  };
  std::vector<Finding> findings(question.paths_size());
  pool.ParallelFor(findings.size(), [&](size_t i) {
    // A file that this worker cannot open is left to the others.
    const auto file = StampedFile::Open(own.root(), question.paths(static_cast<int>(i)), stop);
    if (file.ok())
      findings[i] = {(*file)->stamp().inode, own.Examine(*file, question.sections(), pool)};
  });
  std::map<Stamp::Inode, int> first_paths;
  for (const auto& [inode, content] : findings) {
    RETURN_IF_ERROR(content.status());
    const int place = answer.copies_size();
    Answer::Copy& copy = *answer.add_copies();
    if (content->digest.empty()) continue;
    copy.set_digest(content->digest);
    copy.set_size(content->size);
    copy.set_same_as(first_paths.emplace(inode, place).first->second);
  }
  return absl::OkStatus();
}

absl::Status Glance(const internal::DataLayout& layout, const FileSource& files, Answer& answer) {
  FileEnds ends(files);
  for (const internal::FileLayout& file : layout.files()) {
    ASSIGN_OR_RETURN(*answer.add_glances(), ends.TakeGlance(file, layout));
  }
  return absl::OkStatus();
}

absl::Status Inspect(const Question::Inspect& question, const FileSource& files, Answer& answer) {
  const internal::DataLayout& layout = question.layout();
  if (question.glances_size() != layout.files_size()) return Malformed();
  Glances glances;
  for (int i = 0; i < layout.files_size(); ++i) {
    if (std::cmp_not_equal(i, question.sampled()))
      glances[layout.files(i).id()] = question.glances(i);
  }
  FileEnds ends(files, std::move(glances));
  ASSIGN_OR_RETURN(
      *answer.mutable_layout(),
      InspectFiles({layout.files().begin(), layout.files().end()}, layout.options(), ends));
  return absl::OkStatus();
}

absl::Status Cut(const Question::Cut& question, const FileSource& files, ThreadPool& pool,
                 Answer& answer) {
  if (question.piece_bytes_size() != question.layout().files_size()) return Malformed();
  internal::DataLayout layout = question.layout();
  for (int i = 0; const internal::FileLayout& file : question.layout().files()) {
    if (!IsSoundFile(file, layout)) return Malformed();
    layout.clear_files();
    *layout.add_files() = file;
    ASSIGN_OR_RETURN(const auto pieces,
                     CutIntoPieces(layout, question.piece_bytes(i++), files, pool));
    Answer::Cuts& cuts = *answer.add_cuts();
    for (const internal::Piece& piece : pieces) cuts.add_ends(piece.end());
  }
  return absl::OkStatus();
}

absl::Status Blame(const Question::Blame& question, const FileSource& files, Answer& answer) {
  std::vector<std::string> notices;
  RETURN_IF_ERROR(ReportBadRows(question.bad_rows(), question.layout(), files, notices));
  answer.mutable_notices()->Assign(notices.begin(), notices.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Answer> AnswerQuestion(const Question& question, OwnFiles& own, ThreadPool& pool,
                                      const std::stop_token& stop) {
  const FileStore no_uploads;
  const JobFiles files(&own, no_uploads, stop);
  Answer answer;
  RETURN_IF_ERROR([&] {
    switch (question.kind_case()) {
      case Question::kList:
        return List(question.list(), own.root(), stop, answer);
      case Question::kStamp:
        return NameStamps(question.stamp(), own.root(), stop, answer);
      case Question::kDigest:
        return DigestShares(question.digest(), own, pool, stop, answer);
      case Question::kDescribe:
        return Describe(question.describe(), own, pool, stop, answer);
      case Question::kGlance:
        return Glance(question.glance(), files, answer);
      case Question::kInspect:
        return Inspect(question.inspect(), files, answer);
      case Question::kCut:
        return Cut(question.cut(), files, pool, answer);
      case Question::kBlame:
        return Blame(question.blame(), files, answer);
      default:
        return Malformed();
    }
  }());
  return answer;
}

}  // namespace talweg
