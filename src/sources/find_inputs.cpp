#include "sources/find_inputs.h"

#include <arrow/util/uri.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "sources/input_file.h"
#include "sources/utf8.h"
#include "storage/glob.h"

namespace tarn::sources {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void not_found(const std::string& argument, std::string_view why) {
  throw Error(ErrorKind::NotFound, fmt::format("{}: {}", argument, why), {.file = argument});
}

// Markers, checksums and Excel's lock files.
bool is_bookkeeping(const std::string& name) {
  return name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && name.find('=') == name.npos);
}

void add_folder(storage::Storage& storage, const std::string& folder, bool any_name, std::vector<std::string>& paths) {
  const std::vector<storage::Entry> entries = storage.list(folder);
  if (std::ranges::any_of(entries,
                          [](const auto& entry) { return entry.name == ".hoodie" || entry.name == "_delta_log"; })) {
    fail(ErrorKind::Invalid,
         "{} is a table, whose files also hold old and deleted rows; export its rows, and load those", folder);
  }
  for (const auto& entry : entries) {
    if (is_bookkeeping(entry.name)) continue;
    const std::string path = fs::path(folder) / entry.name;
    if (entry.is_directory) {
      add_folder(storage, path, any_name, paths);
    } else if (any_name || format_of_name(path)) {
      paths.push_back(path);
    }
  }
}

std::vector<std::string> glob_matches(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> release(&found, globfree);
  const int status = glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
  if (status != 0) not_found(pattern, "no file matches");
  std::vector<std::string> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(matches);
  return matches;
}

// Only folders below `root`, the part that the user spelled out, count.
FolderValues folder_values(const std::string& path, const std::string& root) {
  FolderValues values;
  for (const std::string folder : fs::path(path.substr(std::min(root.size(), path.size()))).parent_path()) {
    const std::size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    std::string text;
    for (const auto& part : split(folder.substr(equals + 1), '+')) text += arrow::util::UriUnescape(part) + '+';
    text.pop_back();
    values.emplace_back(escape_invalid(folder.substr(0, equals)),
                        text == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(escape_invalid(text)));
  }
  return values;
}

std::vector<storage::Match> local_matches(const std::string& argument, bool literal) {
  if (!literal && argument.find("://") != std::string::npos) {
    fail(ErrorKind::Unsupported,
         "a load reads local files, s3:// and hdfs:// paths, not other URLs; download the file, or pipe it in as -");
  }
  if (!literal && argument.find_first_of("*?[{") == std::string::npos) return {};
  std::vector<storage::Match> matches;
  for (const auto& path : literal ? std::vector{argument} : glob_matches(argument))
    matches.push_back({path, path != "-" && fs::is_directory(path)});
  return matches;
}

void add_argument(std::string argument, bool any_name, std::shared_ptr<storage::Storage> remote,
                  std::vector<FoundFile>& files) {
  if (argument.starts_with("s3a://")) argument.erase(2, 1);
  if (!storage::is_remote_path(argument)) remote = nullptr;
  if (remote && argument.ends_with('/')) argument.pop_back();
  const std::size_t wildcard = argument.find_first_of(remote ? "*?[" : "*?[{");
  const bool literal = remote ? wildcard == std::string::npos : argument == "-" || fs::exists(argument);
  const std::vector<storage::Match> matches =
      remote ? storage::glob(*remote, argument) : local_matches(argument, literal);
  if (matches.empty()) not_found(argument, wildcard == std::string::npos ? "no such file" : "no file matches");
  std::vector<std::string> paths;
  for (const auto& [path, is_directory] : matches) {
    const std::string name = fs::path(path).filename();
    if (is_directory) {
      if (literal || !is_bookkeeping(name))
        add_folder(remote ? *remote : *storage::local_storage(), path, any_name, paths);
    } else if (literal || (name != "_SUCCESS" && !name.starts_with("~$"))) {
      paths.push_back(path);
    }
  }
  if (paths.empty())
    not_found(argument, "no data files are there; if theirs are other extensions, give --input-format");
  const std::string root = literal ? argument : argument.substr(0, argument.rfind('/', wildcard) + 1);
  for (const auto& path : paths) files.push_back({path, folder_values(path, root), remote});
}

}  // namespace

std::vector<FoundFile> find_inputs(const std::vector<std::string>& arguments, bool any_name,
                                   const std::shared_ptr<storage::Storage>& remote) {
  if (arguments.empty()) fail(ErrorKind::Invalid, "name at least one file to load");
  if (std::ranges::count(arguments, "-") > 1) fail(ErrorKind::Invalid, "standard input can be read only once");
  std::vector<FoundFile> files;
  try {
    for (const auto& argument : arguments) add_argument(argument, any_name, remote, files);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorKind::Unavailable, "{}: {}", error.path1().string(), error.code().message());
  }
  return files;
}

}  // namespace tarn::sources
