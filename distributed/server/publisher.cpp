#include "deepwell/server/publisher.h"

#include <utility>

namespace deepwell::server {

std::pair<std::int64_t, std::vector<Payload>> Edition::way_from(std::int64_t held) const {
  if (held < 0 || held > version || version - held > std::ssize(changes))
    return {Assignment::kWholeWeights, {whole}};
  return {version - held, {changes.end() - (version - held), changes.end()}};
}

Publisher::Publisher(Arrays weights, bool narrows)
    : weights_(std::move(weights)),
      narrows_(narrows),
      difference_(narrows ? allocate(layout_of(weights_)) : Arrays()) {}

Edition Publisher::publish() {
  const Layout exact = layout_of(weights_);
  if (!narrows_) last_.whole.reset();  // Its memory can serve again, if nobody is still sending it.
  const std::shared_ptr<Arrays> whole = wholes_.take(exact);
  if (last_.whole) {
    const Layout narrow = layout_of(weights_, /*narrows=*/true);
    const std::shared_ptr<Arrays> change = changes_.take(narrow);
    add(weights_, -1, *last_.whole, difference_);
    copy(difference_, *change);
    add(*last_.whole, 1, *change, *whole);
    last_.changes.push_back(change);
    if (std::ssize(last_.changes) * byte_count(narrow) >= byte_count(exact))
      last_.changes.erase(last_.changes.begin());
  } else {
    copy(weights_, *whole);
  }
  last_.whole = whole;
  ++last_.version;
  return last_;
}

}  // namespace deepwell::server
