// The names that Spark SQL and Hudi's writers have for the parts of a table's definition.
#pragma once

#include <string>
#include <vector>

#include "tarn/options.h"

namespace tarn::table {

// Moves what `given` says into `options`, and leaves the rest in its properties.
void apply_hudi_options(const Properties& given, TableOptions& options, std::vector<std::string>& notices);

// Whether the name is for a part of the definition, and so no setting.
bool is_definition_option(const std::string& name);

}  // namespace tarn::table
