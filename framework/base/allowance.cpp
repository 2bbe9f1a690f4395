#include "deepwell/base/allowance.h"

#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

thread_local Allowance* payer = nullptr;

}  // namespace

void Allowance::spend(std::uint64_t count, std::int64_t bytes_each) {
  bytes_left_ -= static_cast<double>(count) * static_cast<double>(bytes_each);
  if (bytes_left_ < 0) throw Error("it expands to far more data than a file of its size holds");
}

ArrayAccount::ArrayAccount(Allowance* allowance) : outer_(std::exchange(payer, allowance)) {}

ArrayAccount::~ArrayAccount() { payer = outer_; }

void ArrayAccount::charge(std::uint64_t bytes) {
  if (payer != nullptr) payer->spend(bytes);
}

}  // namespace deepwell
