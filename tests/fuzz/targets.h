// Each target hands any bytes to a family of parsers. They may throw; they may not crash, hang or exhaust memory.
#pragma once

#include <exception>
#include <string_view>

namespace tarn::fuzz {

using Target = void (*)(std::string_view bytes);

void log_blocks(std::string_view bytes);
void avro(std::string_view bytes);
void hfile(std::string_view bytes);
void properties(std::string_view bytes);
void statements(std::string_view bytes);
void postgres_wire(std::string_view bytes);
void replication(std::string_view bytes);

// Ends the process for an unknown name.
Target find_target(std::string_view name);

// Ends the process unless it holds.
void require(bool holds, const char* what);

// Gives what is before the first `separator`, and leaves what is after it.
std::string_view take_part(std::string_view& bytes, std::string_view separator);

template <class Parse>
void attempt(const Parse& parse) {
  try {
    parse();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
  }
}

}  // namespace tarn::fuzz
