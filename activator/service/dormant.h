#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "activator/service/service.h"

namespace rouse::activator {

// Stands in for a Service and its Workload while they would have nothing to do: it has been asleep
// all along, and only a request, an order or its platform could change that. Most of a large
// configuration is like this, at a fraction of the memory. It decides nothing, and once it has
// given way it never comes back.
class Dormant : NonCopyable {
 public:
  // What it asks of its owner.
  class Owner {
   public:
    // To call sync(). It must only schedule that.
    virtual void schedule() = 0;
    // To make the Service now, since its workload is wanted by name.
    virtual Service& service() = 0;

   protected:
    ~Owner() = default;
  };

  Dormant(Service::Settings settings, const Context& context, Owner& owner);
  ~Dormant();

  // Each tells whether it may stay dormant. If not, configure() has changed nothing.
  [[nodiscard]] bool may_stay();
  [[nodiscard]] bool sync();
  [[nodiscard]] bool configure(const Service::Settings& settings);
  // For the Service that takes its place.
  [[nodiscard]] Service::Seed give_way() &&;

  [[nodiscard]] const Service::Settings& settings() const { return seed_.settings; }
  [[nodiscard]] Gates& gates() const { return *seed_.gates; }
  [[nodiscard]] bool synced() const { return endpoints().synced && scale().synced; }
  [[nodiscard]] const OutputHistory* output() const;  // As in EndpointSource.
  // What the Service would say. It may call back at once.
  void inspect(std::function<void(Status)> callback) const;
  [[nodiscard]] bool has_target() const { return seed_.target != nullptr; }

  // As in ScaleTarget.
  void shut_down();
  [[nodiscard]] bool delays_exit() const { return seed_.target && seed_.target->delays_exit(); }

 private:
  void open_source();
  [[nodiscard]] bool claim_workload();
  void let_go();
  [[nodiscard]] const ObservedEndpoints& endpoints() const;
  [[nodiscard]] ObservedScale scale() const;
  [[nodiscard]] Resources resources(const ObservedScale& seen) const;
  [[nodiscard]] Status status() const;

  const Context& context_;
  Owner& owner_;
  Service::Seed seed_;
  std::optional<Instant> exiting_since_;
};

}  // namespace rouse::activator
