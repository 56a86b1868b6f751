// libFuzzer harness for the model file. Seed it with tests/score/saved.
#include <cstdlib>

#include "nearmean/model_file.hpp"
#include "score/bytes.hpp"
#include "score/row_scorer.hpp"

namespace {

void load_and_score(const std::string& bytes) {
  try {
    const nearmean::Model model = nearmean::from_bytes(bytes);
    if (nearmean::to_bytes(model) != bytes) std::abort();
    const std::vector<double> row(model.space().features.size(), 1);
    std::vector<double> distances(static_cast<size_t>(model.centers().count));
    for (double* out : {distances.data(), static_cast<double*>(nullptr)}) {
      int32_t label = 0;
      if (const auto fault = nearmean::score_numbers(model.state(), row.data(), label, out))
        nearmean::describe(model.space(), fault);
      else if (label < 0 || label >= model.centers().count)
        std::abort();
    }
  } catch (const std::invalid_argument&) {
    // A refusal is the right answer to most inputs.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  load_and_score(bytes);
  if (size < 24) return 0;
  // Chance would never find the length and checksum, so they are put right.
  const uint64_t length = size;
  std::memcpy(&bytes[16], &length, sizeof length);
  const uint32_t checksum = nearmean::checksum(std::string_view(bytes).substr(16));
  std::memcpy(&bytes[12], &checksum, sizeof checksum);
  load_and_score(bytes);
  return 0;
}
