// Runs each file of FOLDER/TARGET through that target.
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "targets.h"

int main(int argc, char** argv) {
  using tarn::fuzz::require;
  constexpr long kMaxResidentKb = 1 << 20;
  require(argc == 2, "a folder was given");
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (!entry.is_regular_file()) continue;
    std::cerr << entry.path() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    const auto target = tarn::fuzz::find_target(entry.path().parent_path().filename().string());
    tarn::fuzz::attempt([&] { target(bytes); });
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    require(usage.ru_maxrss < kMaxResidentKb, "it needs less than 1 GB");
    ++count;
  }
  require(count > 0, "there are inputs");
}
