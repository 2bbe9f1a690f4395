#include "deviation_file.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

#include "failure.h"

namespace deepwell::lammps {
namespace {

/// Of the whole lines before the first row that has reached `step`.
std::uintmax_t bytes_before(const std::filesystem::path& path, std::int64_t step) {
  std::ifstream file(path);
  std::uintmax_t bytes = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); bytes += line.size() + 1) {
    if (!line.starts_with('#') && std::strtoll(line.c_str(), nullptr, 10) >= step) break;
  }
  return bytes;
}

}  // namespace

DeviationFile::DeviationFile(std::filesystem::path path, std::string_view header, bool resumes,
                             std::int64_t step)
    : path_(std::move(path)) {
  if (resumes && std::filesystem::is_regular_file(path_)) size_ = bytes_before(path_, step);
  append(size_ == 0 ? header : "");
}

void DeviationFile::write(std::int64_t step, std::string_view row, bool starts_run) {
  if (step == last_step_ && !starts_run) size_ = last_row_;
  last_row_ = size_;
  last_step_ = step;
  append(row);
}

void DeviationFile::append(std::string_view text) {
  std::error_code ignored;  // A new file, or a device, has nothing to drop.
  std::filesystem::resize_file(path_, size_, ignored);
  std::ofstream file(path_, std::ios::app);
  if (!(file << text << std::flush)) {
    throw Failure(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  }
  size_ += text.size();
}

}  // namespace deepwell::lammps
