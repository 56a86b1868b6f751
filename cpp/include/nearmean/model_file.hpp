// The model file. docs/model-file.md describes the format.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "nearmean/model.hpp"

namespace nearmean {

std::string to_bytes(const Model& model);

// Throws std::invalid_argument unless the bytes are a whole model of a known version.
Model from_bytes(std::string_view bytes);

// The same, and std::system_error if the file cannot be read.
Model load(const std::filesystem::path& path);

}  // namespace nearmean
