#pragma once

#include <string>

#include "config/ports/slice_plan.h"
#include "config/ports/view.h"
#include "kube/objects.h"
#include "kube/request.h"

// rouse's EndpointSlices as the API has them.
namespace rouse::config::ports {

// Every installation uses this name, so only one of them can have a slice in a Service.
std::string slice_name_for(const std::string& service);
// Empty if no slice of rouse's could have that name.
std::string service_of_slice(const std::string& slice_name);

// Empty if it does not say.
std::string installation_of(const kube::EndpointSlice& slice);
View::FoundSlice read_slice(const kube::EndpointSlice& slice);

// It fails unless the slice is still as the change found it.
kube::Request request_for(const SliceChange& change, const std::string& installation,
                          const View::Owner& owner);

}  // namespace rouse::config::ports
