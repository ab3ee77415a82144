#pragma once

#include <list>
#include <string>
#include <vector>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {

inline constexpr const char* chart_folder = SOURCE_FOLDER "/deploy/chart";

// Packs this build by the Dockerfile, and loads it as localhost/rouse:dev. The cases that share a
// cluster do so once between them.
void load_rouse_image();

// One of rouse's pods.
struct ChartPod {
  std::string name;
  Ip ip;

  [[nodiscard]] SocketAddress http() const { return {.ip = ip, .port = 8080}; }
  [[nodiscard]] SocketAddress admin() const { return {.ip = ip, .port = 9901}; }
  // As this machine numbers it.
  [[nodiscard]] pid_t process() const;
  // Straight to its process, as no call to the API could.
  void signal(int number) const;
};

// The chart, with the image that the Dockerfile makes of this build. It has a namespace of its own,
// under the strictest Pod Security Standard, and an IngressClass of the same name.
class ChartRelease : NonCopyable {
 public:
  explicit ChartRelease(std::string namespace_name);
  ~ChartRelease();

  // Installs or upgrades with these values, and returns the notes once every replica is new and
  // ready.
  std::string deploy(const std::string& values);
  // Returns when its pods have gone.
  void uninstall() const;

  std::string helm(const Arguments& arguments) const;     // NOLINT(*-use-nodiscard)
  std::string kubectl(const Arguments& arguments) const;  // NOLINT(*-use-nodiscard)
  [[nodiscard]] std::string field(const std::string& object, const std::string& path) const;
  // Runs a command of rouse's in one of the pods.
  std::string exec(const Arguments& arguments) const;  // NOLINT(*-use-nodiscard)

  [[nodiscard]] const std::string& name() const { return namespace_; }
  [[nodiscard]] SocketAddress service(uint16_t port = 80) const;
  // Those that are not terminating.
  [[nodiscard]] std::vector<ChartPod> pods() const;
  [[nodiscard]] std::string lease_holder() const;

  // Keeps the log of its present container, even after that has gone. deploy() does so for each.
  void follow_log(const ChartPod& pod);
  [[nodiscard]] std::string logs() const;

 private:
  std::string namespace_;
  std::string hook_target_;
  std::list<Child> followers_;
};

}  // namespace rouse::conformance
