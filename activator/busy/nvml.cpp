#include "activator/busy/nvml.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace rouse::activator {
namespace {

// What asking again will not mend.
struct LastingNvmlError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void note_nvml_error(const std::runtime_error& error, GpuScan& scan) {
  const bool lasts = dynamic_cast<const LastingNvmlError*>(&error) != nullptr;
  if (scan.error.empty() || !lasts) {
    scan.error = error.what();
    scan.error_lasts = lasts;
  }
}

// The few functions of NVML that are needed, with its binary interface.
class NvmlLibrary {
 public:
  // Throws std::runtime_error, and then tries afresh the next time.
  static NvmlLibrary& get() {
    // ThreadSanitizer sees no order between two attempts that throw, so they get a lock of their
    // own.
    static std::mutex loading;
    const std::scoped_lock lock(loading);
    static NvmlLibrary library;
    return library;
  }

  void scan(Duration window, GpuScan& result) {
    const std::scoped_lock lock(mutex_);
    // Once only: it can take seconds.
    if (!started_) {
      if (const Status status = start_(); status != success) {
        throw LastingNvmlError(fmt::format("NVML cannot start: {}", describe_status_(status)));
      }
      started_ = true;
    }
    unsigned count = 0;
    require(count_devices_(&count), "cannot count the GPUs");
    const auto since =
        static_cast<uint64_t>((std::chrono::system_clock::now().time_since_epoch() - window) / 1us);
    for (unsigned index = 0; index < count; ++index) {
      try {
        if (auto use = read_device(index, since)) {
          result.devices.push_back(std::move(*use));
        }
      } catch (const std::runtime_error& error) {
        note_nvml_error(error, result);
      }
    }
    if (result.devices.empty() && result.error.empty()) {
      throw LastingNvmlError("NVML finds no GPU");
    }
  }

 private:
  enum Status : int {
    success = 0,
    not_supported = 3,
    no_permission = 4,
    not_found = 6,
    too_small = 7
  };
  enum class Engine : int { compute = 1, encoder = 3, decoder = 4 };
  using Device = void*;

  struct DeviceRates {
    unsigned gpu;
    unsigned memory;
  };

  struct EngineSample {
    uint64_t microseconds;
    alignas(8) unsigned percent;  // The first member of a union of 8 bytes.
  };

  struct ProcessSample {
    unsigned pid;
    uint64_t microseconds;
    unsigned compute;
    unsigned memory;
    unsigned encoder;
    unsigned decoder;
  };

  static constexpr const char* file = "libnvidia-ml.so.1";
  static constexpr unsigned sample_limit = 1 << 16;

  NvmlLibrary() {
    // It is never closed, since it may have threads of its own.
    void* library = ::dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      throw LastingNvmlError(::dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is safe.
    }
    bind(library, "nvmlInit_v2", start_);
    bind(library, "nvmlErrorString", describe_status_);
    bind(library, "nvmlDeviceGetCount_v2", count_devices_);
    bind(library, "nvmlDeviceGetHandleByIndex_v2", find_device_);
    bind(library, "nvmlDeviceGetUtilizationRates", read_rates_);
    bind(library, "nvmlDeviceGetSamples", read_engine_);
    bind(library, "nvmlDeviceGetProcessUtilization", read_samples_);
  }

  template <typename Function>
  static void bind(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
    if (function == nullptr) {
      throw LastingNvmlError(fmt::format("{} has no {}", file, name));
    }
  }

  void require(Status status, std::string_view otherwise) const {
    if (status != success) {
      throw std::runtime_error(fmt::format("NVML {}: {}", otherwise, describe_status_(status)));
    }
  }

  // Nothing for a device that rouse may not use. Its backends inherit that, so it has no work of
  // theirs.
  [[nodiscard]] std::optional<GpuUse> read_device(unsigned index, uint64_t since) const {
    const std::string unreadable = fmt::format("cannot read GPU {}", index);
    Device device = nullptr;
    DeviceRates rates{};
    Status status = find_device_(index, &device);
    if (status == no_permission) {
      return std::nullopt;
    }
    require(status, unreadable);
    status = read_rates_(device, &rates);
    if (status == not_supported) {
      throw LastingNvmlError(fmt::format("NVML {}, which may be in MIG mode: {}", unreadable,
                                         describe_status_(status)));
    }
    require(status, unreadable);

    GpuUse use{.percent = rates.gpu};
    for (const Engine engine : {Engine::compute, Engine::encoder, Engine::decoder}) {
      use.percent = std::max(use.percent, mean_use(device, engine, since, unreadable));
    }
    const auto ask = [&](ProcessSample* samples, unsigned* count) {
      return read_samples_(device, samples, count, since);
    };
    for (const ProcessSample& sample : collect<ProcessSample>(ask, unreadable)) {
      // Some drivers fill the rest of the buffer with empty samples.
      if (sample.pid != 0) {
        unsigned& percent = use.percent_by_process[static_cast<pid_t>(sample.pid)];
        percent = std::max({percent, sample.compute, sample.encoder, sample.decoder});
      }
    }
    return use;
  }

  [[nodiscard]] unsigned mean_use(Device device, Engine engine, uint64_t since,
                                  std::string_view unreadable) const {
    const auto ask = [&](EngineSample* samples, unsigned* count) {
      int value_type = 0;
      return read_engine_(device, engine, since, &value_type, count, samples);
    };
    const auto samples = collect<EngineSample>(ask, unreadable);
    size_t sum = 0;
    for (const EngineSample& sample : samples) {
      sum += sample.percent;
    }
    return samples.empty() ? 0 : static_cast<unsigned>(sum / samples.size());
  }

  // Empty if the device has taken none, or never does.
  template <typename Sample, typename Ask>
  [[nodiscard]] std::vector<Sample> collect(const Ask& ask, std::string_view unreadable) const {
    std::vector<Sample> samples;
    Status status = too_small;
    for (unsigned room = 256; status == too_small && room <= sample_limit; room *= 4) {
      samples.assign(room, {});
      unsigned count = room;
      status = ask(samples.data(), &count);
      samples.resize(status == success ? std::min(count, room) : 0);
    }
    if (status != not_found && status != not_supported && status != no_permission) {
      require(status, unreadable);
    }
    return samples;
  }

  Status (*start_)() = nullptr;
  const char* (*describe_status_)(Status) = nullptr;
  Status (*count_devices_)(unsigned*) = nullptr;
  Status (*find_device_)(unsigned, Device*) = nullptr;
  Status (*read_rates_)(Device, DeviceRates*) = nullptr;
  Status (*read_engine_)(Device, Engine, uint64_t, int*, unsigned*, EngineSample*) = nullptr;
  Status (*read_samples_)(Device, ProcessSample*, unsigned*, uint64_t) = nullptr;
  std::mutex mutex_;
  bool started_ = false;
};

// The driver may give the host's IDs to a container, where they would be taken for other processes.
bool in_the_hosts_pid_namespace() {
  constexpr ino_t hosts = 0xEFFFFFFC;  // Linux's PROC_PID_INIT_INO.
  struct stat status{};
  return ::stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == hosts;
}

}  // namespace

std::optional<std::string> nvml_absence() {
  try {
    NvmlLibrary::get();
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

bool may_have_gpu(const std::filesystem::path& root) {
  std::error_code error;
  // Those of NVIDIA's driver, of its Jetson boards, of WSL, and of AMD's ROCm.
  for (const char* device : {"dev/nvidiactl", "dev/nvmap", "dev/dxg", "dev/kfd"}) {
    if (std::filesystem::exists(root / device, error)) {
      return true;
    }
  }
  constexpr std::string_view nvidia = "0x10de";
  for (std::filesystem::directory_iterator card(root / "sys/bus/pci/devices", error), end;
       card != end; card.increment(error)) {
    std::string vendor;
    std::ifstream(card->path() / "vendor") >> vendor;
    if (vendor == nvidia) {
      return true;
    }
  }
  return false;
}

GpuScan scan_gpus(Duration window) {
  if (nvml_absence()) {
    static const bool no_gpu = !may_have_gpu("/");
    return {.error = "NVIDIA's driver is not installed", .error_lasts = true, .no_gpu = no_gpu};
  }
  GpuScan scan{.since = std::chrono::steady_clock::now() - window,
               .same_pids = in_the_hosts_pid_namespace()};
  try {
    NvmlLibrary::get().scan(window, scan);
  } catch (const std::runtime_error& error) {
    note_nvml_error(error, scan);
  }
  return scan;
}

}  // namespace rouse::activator
