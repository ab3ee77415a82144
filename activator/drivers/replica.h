#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/net/address.h"

namespace rouse::activator {

// What paging out a frozen replica's memory has come to.
struct PagedOut {
  uint64_t bytes = 0;
  std::string why_none;  // As a clause: "the machine has no swap".

  bool operator==(const PagedOut&) const = default;
};

// One of the things that a size counts, ready or not: a tree of processes, or a pod.
struct Replica {
  // It lasts through a restart of a container, and is the same to every service and replica.
  std::string key;
  std::string name;      // Of a pod. For a process, "the process on port 61234".
  bool running = false;  // Something of it runs, and so may be working.
  bool started =
      false;  // Its platform says that its start is over: it has been ready, or has ended.

  // How its platform chooses it when the size falls.
  std::optional<unsigned> ordinal;  // It stays for as long as the size is above this.
  bool goes_first = false;          // Before all others, whatever rouse would choose.

  // Where its use of resources can be read.
  pid_t ancestor = 0;  // Of a process: all of it descends from this one, which is not part of it.
  std::string node;    // Of a pod.
  std::optional<Ip> node_ip;
  // Of a pod, in cores: the limit of each container that has one, and under "" that of the whole.
  std::map<std::string, double> cpu_limits;
  bool has_gpu = false;  // Of a pod: it asks for an nvidia.com/ resource, or has resourceClaims.

  std::string run;  // Changes when it starts afresh under the same key, and so is paused no more.
  std::optional<PagedOut> paged_out;  // From when that has ended until it is thawed.

  bool operator==(const Replica&) const = default;
};

}  // namespace rouse::activator
