#include "nearmean/model_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "score/bytes.hpp"

namespace nearmean {
namespace {

constexpr uint64_t kMagic = 0x4E41454D5241454EULL;  // "NEARMEAN"
constexpr uint32_t kVersion = 1;
constexpr size_t kHeaderSize = 24;
constexpr size_t kChecksumAt = 12;
constexpr size_t kLengthAt = 16;  // the checksum covers everything from here
constexpr uint64_t kLargestFile = uint64_t{1} << 31;

// Returns the checksum, once the header is known to suit a file of this size.
uint32_t check_header(std::string_view start, uint64_t size) {
  if (start.size() < kHeaderSize) refuse_file("it is truncated, or too short to be one");
  ByteReader in(start);
  if (in.take<uint64_t>() != kMagic) refuse_file("it does not begin with NEARMEAN");
  const auto version = in.take<uint32_t>();
  if (version == 0 || version > kVersion) {
    refuse_file("its format version is " + std::to_string(version) +
                ", but this release reads up to " + std::to_string(kVersion) +
                "; a newer nearmean may open it");
  }
  const auto expected = in.take<uint32_t>();
  const auto length = in.take<uint64_t>();
  if (size > kLargestFile) refuse_file("it is larger than the limit of 2 GiB");
  if (length != size) {
    refuse_file("it has " + std::to_string(size) + " bytes but declares " + std::to_string(length) +
                (size < length ? ", so it is truncated" : ", so it is too long"));
  }
  return expected;
}

void put_feature(ByteWriter& out, const Feature& feature) {
  out.put_text(feature.name);
  out.put<uint8_t>(feature.categorical ? 1 : 0);
  out.put(feature.factor);
  if (!feature.categorical) {
    out.put(feature.offset);
    out.put(feature.fill);
    return;
  }
  out.put(static_cast<uint32_t>(feature.vocabulary.size()));
  for (const Category& category : feature.vocabulary) {
    out.put(category.kind);
    if (category.kind == CategoryKind::text) out.put_text(category.text);
    if (category.kind < CategoryKind::text) out.put(category.number);
    if (category.kind == CategoryKind::integer) out.put(static_cast<int16_t>(category.residue));
  }
}

Feature take_feature(ByteReader& in) {
  Feature feature;
  feature.name = in.take_text();
  feature.categorical = in.take_choice(true, "kind of feature");
  feature.factor = in.take<double>();
  if (!feature.categorical) {
    feature.offset = in.take<double>();
    feature.fill = in.take<double>();
    return feature;
  }
  for (auto left = in.take<uint32_t>(); left > 0; --left) {
    Category& category = feature.vocabulary.emplace_back();
    category.kind = in.take_choice(CategoryKind::missing, "kind of category");
    if (category.kind == CategoryKind::missing && left > 1)
      refuse_file("a vocabulary is out of order");
    if (category.kind == CategoryKind::text) category.text = in.take_text();
    if (category.kind < CategoryKind::text) category.number = in.take<double>();
    if (category.kind == CategoryKind::integer) category.residue = in.take<int16_t>();
  }
  return feature;
}

void put_kernel(ByteWriter& out, const KernelCenters& centers) {
  out.put(centers.kernel.kind);
  out.put<uint8_t>(centers.kernel.normalize ? 1 : 0);
  out.put<int32_t>(centers.kernel.degree);
  out.put(centers.kernel.gamma);
  out.put(centers.kernel.constant);
  out.put(centers.least_degree);
  out.put(static_cast<uint32_t>(centers.labels.size()));
  out.put_all(centers.points);
  out.put_all(centers.weights);
  out.put_all(centers.labels);
  out.put_all(centers.masses);
  out.put_all(centers.norms);
}

KernelCenters take_kernel(ByteReader& in, uint64_t features, uint64_t clusters) {
  KernelCenters centers{};
  centers.kernel.kind = in.take_choice(KernelKind::precomputed, "kernel");
  centers.kernel.normalize = in.take_choice(true, "flag for normalising");
  centers.kernel.degree = in.take<int32_t>();
  centers.kernel.gamma = in.take<double>();
  centers.kernel.constant = in.take<double>();
  centers.least_degree = in.take<double>();
  const uint64_t points = in.take<uint32_t>();
  centers.points =
      in.take_all<double>(centers.kernel.kind == KernelKind::precomputed ? 0 : points * features);
  centers.weights = in.take_all<double>(points);
  centers.labels = in.take_all<int32_t>(points);
  centers.masses = in.take_all<double>(clusters);
  centers.norms = in.take_all<double>(clusters);
  return centers;
}

}  // namespace

std::string to_bytes(const Model& model) {
  const Space& space = model.space();
  ByteWriter out;
  out.put(kMagic);
  out.put(kVersion);
  out.bytes.resize(kHeaderSize);
  out.put(space.metric);
  out.put<uint8_t>(space.single ? 1 : 0);
  out.put<uint8_t>(space.named ? 1 : 0);
  out.put<uint8_t>(model.kernel() ? 1 : 0);
  out.put(static_cast<uint32_t>(space.features.size()));
  out.put(static_cast<uint32_t>(model.centers().count));
  for (const Feature& feature : space.features) put_feature(out, feature);
  out.put_all(model.centers().numbers);
  out.put_all(model.centers().codes);
  if (const auto& kernel = model.kernel()) put_kernel(out, *kernel);

  const uint64_t length = out.bytes.size();
  if (length > kLargestFile)
    throw std::invalid_argument("the model is larger than the limit of 2 GiB");
  std::memcpy(&out.bytes[kLengthAt], &length, sizeof length);
  const uint32_t crc = checksum(std::string_view(out.bytes).substr(kLengthAt));
  std::memcpy(&out.bytes[kChecksumAt], &crc, sizeof crc);
  return std::move(out.bytes);
}

Model from_bytes(std::string_view bytes) {
  const uint32_t expected = check_header(bytes, bytes.size());
  if (checksum(bytes.substr(kLengthAt)) != expected)
    refuse_file("its checksum is wrong, so it was altered");
  ByteReader in(bytes.substr(kHeaderSize));
  Space space;
  space.metric = in.take_choice(Metric::hamming, "metric");
  space.single = in.take_choice(true, "precision");
  space.named = in.take_choice(true, "flag for names");
  const bool has_kernel = in.take_choice(true, "flag for a kernel");
  const uint64_t features = in.take<uint32_t>();
  const uint64_t count = in.take<uint32_t>();
  uint64_t categorical = 0;
  while (space.features.size() < features) {
    space.features.push_back(take_feature(in));
    categorical += space.features.back().categorical ? 1 : 0;
  }
  CenterTable centers;
  centers.numbers = in.take_all<double>(count * (features - categorical));
  centers.codes = in.take_all<int32_t>(count * categorical);
  centers.count = static_cast<int>(count);
  std::optional<KernelCenters> kernel;
  if (has_kernel) kernel = take_kernel(in, features, count);
  if (!in.done()) refuse_file("it holds more than it declares");
  try {
    return {std::move(space), std::move(centers), std::move(kernel)};
  } catch (const std::invalid_argument& error) {
    refuse_file(error.what());
  }
}

Model load(const std::filesystem::path& path) {
  const uint64_t size = std::filesystem::file_size(path);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open the model file");
  std::string bytes;
  const auto read_up_to = [&](uint64_t end) {
    const size_t start = bytes.size();
    bytes.resize(end);
    file.read(&bytes[start], static_cast<std::streamsize>(end - start));
    bytes.resize(start + static_cast<size_t>(file.gcount()));
  };
  read_up_to(kHeaderSize);
  check_header(bytes, size);
  read_up_to(std::max<uint64_t>(size, kHeaderSize));
  return from_bytes(bytes);
}

}  // namespace nearmean
