#ifndef MLIRD_LIB_BASE_THREAD_H_
#define MLIRD_LIB_BASE_THREAD_H_

#include <pthread.h>

#include <functional>
#include <optional>

namespace mlird {

// A thread whose start may fail, as under `ulimit -u`, where std::thread would abort the process.
// It gets no signals. Not thread-safe.
class Thread {
 public:
  explicit Thread(std::function<void()> work);
  Thread(const Thread&) = delete;
  ~Thread() { Join(); }

  // If not, the work is never done.
  bool has_started() const { return id_.has_value(); }

  void Join();
  void Detach();

 private:
  std::optional<pthread_t> id_;
};

}  // namespace mlird

#endif  // MLIRD_LIB_BASE_THREAD_H_
