#pragma once

#include <cstddef>

namespace rouse::config {

inline constexpr size_t most_devices = 256;  // Of all pools together.

// The resource that a pool's `devices` stand for, and the variable that names a backend's own.
inline constexpr const char* gpu_resource = "nvidia.com/gpu";
inline constexpr const char* devices_variable = "CUDA_VISIBLE_DEVICES";

}  // namespace rouse::config
