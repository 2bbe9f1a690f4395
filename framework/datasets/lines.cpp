#include "deepwell/datasets/lines.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell::datasets {

Lines Lines::of_file(const Path& path) {
  Lines lines("");
  lines.file_.open(path, std::ios::binary);
  if (!lines.file_)
    throw Error("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  return lines;
}

bool Lines::read_more() {
  constexpr std::streamsize kBlock = 1 << 16;
  if (!file_.is_open() || file_.eof()) return false;
  const std::size_t kept = rest_.size();
  buffer_.erase(buffer_.begin(), buffer_.end() - std::ssize(rest_));
  buffer_.resize(kept + kBlock);
  if (file_.read(&buffer_[kept], kBlock).bad())
    throw Error("cannot read on: {}", std::generic_category().message(errno));
  buffer_.resize(kept + file_.gcount());
  rest_ = {buffer_.data(), buffer_.size()};
  return rest_.size() > kept;
}

std::optional<std::string_view> Lines::next() {
  if (std::exchange(repeats_, false)) return line_;
  if (rest_.empty() && !read_more()) return std::nullopt;
  if (++number_ == 1) check_is_text(rest_);

  const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
  std::size_t length = 0;
  do {
    length = std::find_if(rest_.begin() + length, rest_.end(), is_end) - rest_.begin();
    if (length > max_length) throw Error("a line is longer than {} MB", max_length / 1'000'000);
  } while (length + 2 > rest_.size() && read_more());  // A line's end may take two bytes.
  line_ = rest_.substr(0, length);
  rest_.remove_prefix(length);
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);

  // On any line, since files that each have one get joined.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line_.starts_with(kByteOrderMark)) line_.remove_prefix(kByteOrderMark.size());
  return line_;
}

std::optional<std::string_view> Lines::next_filled() {
  while (const auto line = next()) {
    if (line->find_first_not_of(kBlanks) != std::string_view::npos) return line;
  }
  return std::nullopt;
}

}  // namespace deepwell::datasets
