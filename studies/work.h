// How a long study is carried out. Its answer does not depend on this.
#pragma once

#include <functional>
#include <string_view>

namespace rackcast {

struct Work {
  int jobs = 0;  // threads; none means one a core
  // Called now and then, and only on the thread that began the study. It may throw, to stop it.
  std::function<void(std::string_view doing, double share_done)> progress = {};
};

}  // namespace rackcast
