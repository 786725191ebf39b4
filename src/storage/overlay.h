// A view of one folder that takes every write itself, in $TMPDIR, and forgets them when it goes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "storage/storage.h"

namespace tarn::storage {

// `hides` is asked about the paths of `below`, relative to `root`. Only its own files can be renamed or linked.
std::shared_ptr<Storage> overlay(std::shared_ptr<Storage> below, std::string root,
                                 std::function<bool(const std::string&)> hides);

}  // namespace tarn::storage
