#include "server/cache/flights.h"

namespace mlird {

std::shared_ptr<const Flight> Flights::Find(const std::string& name) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = flights_.find(name);
  return found == flights_.end() ? nullptr : found->second;
}

std::shared_ptr<const Flight> Flights::FindOrBegin(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<Flight>& flight = flights_[name];
  if (flight != nullptr) return flight;
  flight = std::make_shared<Flight>();
  return nullptr;
}

void Flights::End(const std::string& name, const v1::JobResult* result, bool abandoned) {
  std::shared_ptr<Flight> flight;
  {
    const absl::MutexLock lock(&mutex_);
    flight = std::move(flights_.extract(name).mapped());
  }
  // Nobody can find it any more, so the count cannot rise.
  if (result != nullptr && flight.use_count() > 1) flight->result = *result;
  flight->abandoned = abandoned;
  flight->ended.Notify();
}

}  // namespace mlird
